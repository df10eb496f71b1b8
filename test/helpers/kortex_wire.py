"""The part of the Kortex protocol that the product uses, for the stand-ins for both the client and the arm."""

import struct

MAGIC = b"\x07xEtRoK\x07"
REQUEST, RESPONSE = 1, 3
# A schema maps each field to its number and kind: a struct code, int, str, a schema, or a list of one of those.
SPEEDS = {"joint_speeds": (1, [{"joint_identifier": (1, int), "value": (2, "<f"), "duration": (3, int)}])}
GRIPPER = {"mode": (1, int), "gripper": (2, {"finger": (1, [{"finger_identifier": (1, int), "value": (2, "<f")}])})}
MODE, CONTROL_MODE = {"servoing_mode": (1, int)}, {"control_mode": (1, int)}
LIMITS = {"joint_speed_limits": (4, ["<f"]), "joint_acceleration_limits": (5, ["<f"])}
LOGIN = {
    "username": (1, str),
    "session_inactivity_timeout": (2, int),
    "password": (3, str),
    "connection_inactivity_timeout": (4, int),
}
ACTUATOR = {"position": (4, "<f"), "velocity": (5, "<f"), "fault_bank_a": (11, "<I"), "fault_bank_b": (12, "<I")}
BASE = {
    "active_state_connection_identifier": (1, int),
    "active_state": (2, int),
    "fault_bank_a": (31, "<I"),
    "fault_bank_b": (32, "<I"),
}
FEEDBACK = {
    "base": (2, BASE),
    "actuators": (3, [ACTUATOR]),
    "interconnect": (4, {"gripper_feedback": (18, {"motor": (7, [{"position": (4, "<f")}])})}),
}
HEADER = {name: (number, "<I") for number, name in enumerate(["frame", "message", "service", "length"], 1)}
FRAME = {"header": (1, HEADER), "payload": (2, bytes)}
CALLS = {  # identifier, request, reply
    "CreateSession": (0x10001, LOGIN, {}),
    "CloseSession": (0x10002, {}, {}),
    "KeepAlive": (0x10003, {}, {}),
    "Stop": (0x20070, {}, {}),
    "SendJointSpeedsCommand": (0x20084, SPEEDS | {"duration": (2, int)}, {}),
    "SendGripperCommand": (0x20088, GRIPPER, {}),
    "ClearFaults": (0x20092, {}, {}),
    "SetServoingMode": (0x20098, MODE, {}),
    "GetServoingMode": (0x20099, {}, MODE),
    "GetActuatorCount": (0x200AB, {}, {"count": (1, int)}),
    "RefreshFeedback": (0x30003, {}, FEEDBACK),
    "GetFirmwareVersion": (0x90004, {}, {"firmware_version": (1, int)}),
    "GetKinematicHardLimits": (0x100012, {}, LIMITS),
    "GetKinematicSoftLimits": (0x100013, CONTROL_MODE, LIMITS),
}


class Repeated(list):
    def __init__(self, kind):
        self.kind = kind

    def add(self, **values):
        self.append(Message(self.kind, **values))
        return self[-1]


class Message:
    """Like a protobuf message: every field has a default, and there are no others."""

    def __init__(self, schema, **values):
        assert values.keys() <= schema.keys()
        vars(self).update({name: _default(kind) for name, (_, kind) in schema.items()} | values)


def _default(kind):
    if isinstance(kind, list):
        return Repeated(kind[0])
    return Message(kind) if isinstance(kind, dict) else 0 if isinstance(kind, str) else kind()


def encode(schema, message):
    """The bytes of a ``Message``, or of a dictionary."""
    data = b""
    for name, given in (message if isinstance(message, dict) else vars(message)).items():
        number, kind = schema[name]
        kind, values = (kind[0], given) if isinstance(kind, list) else (kind, [given])
        for value in values:
            if kind is int:
                data += _varint(number << 3) + _varint(value)
            elif isinstance(kind, str):
                data += _varint(number << 3 | 5) + struct.pack(kind, value)
            else:
                body = value.encode() if kind is str else value if kind is bytes else encode(kind, value)
                data += _varint(number << 3 | 2) + _varint(len(body)) + body
    return data


def decode(schema, data):
    message, stream = Message(schema), iter(data)
    names = {number: name for name, (number, _) in schema.items()}
    while key := _read_varint(stream):
        name = names[key >> 3]
        repeated = isinstance(kind := schema[name][1], list)
        kind = kind[0] if repeated else kind
        if kind is int:
            value = _read_varint(stream)
        elif isinstance(kind, str):
            (value,) = struct.unpack(kind, bytes(next(stream) for _ in range(4)))
        else:
            body = bytes(next(stream) for _ in range(_read_varint(stream)))
            value = body.decode() if kind is str else body if kind is bytes else decode(kind, body)
        if repeated:
            getattr(message, name).append(value)
        else:
            setattr(message, name, value)
    return message


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _read_varint(stream):
    byte = next(stream, 0)
    return byte if byte < 128 else byte & 127 | _read_varint(stream) << 7


def frame(kind, message, identifier, payload, sub_error=0):
    header = {
        "frame": 1 << 28 | kind << 24 | (3 << 12 | sub_error if sub_error else 0),
        "message": message,
        "service": 1 << 28 | identifier,
        "length": len(payload),
    }
    return encode(FRAME, {"header": header, "payload": payload})


def prefixed(data):
    """A frame as it goes over TCP."""
    return MAGIC + len(data).to_bytes(4) + data


def frames(stream):
    """Each frame in a TCP stream, until it ends."""
    while (prefix := stream.read(12)).startswith(MAGIC):
        yield stream.read(int.from_bytes(prefix[8:]))
