"""Stands in for Kinova's client, traps included, and speaks its protocol. The same tests run on the genuine one."""

import itertools
import socket
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from types import ModuleType

import kortex_wire as wire


class KException(Exception):
    pass


class KServerException(KException):
    def get_error_sub_code(self):
        return self.args[0]


class Transport:
    def __init__(self):
        self.sock = socket.socket(type=self.kind)

    def connect(self, ip, port):
        assert ip == "127.0.0.1", "the stand-in stays on loopback"
        self.sock.connect((ip, port))
        self.sock.settimeout(None)
        threading.Thread(target=self.read, daemon=True).start()

    def disconnect(self):
        self.sock.shutdown(socket.SHUT_RDWR)  # raises if the arm hung up first
        self.sock.close()


class TCPTransport(Transport):
    kind = socket.SOCK_STREAM

    def send(self, data):
        self.sock.sendall(wire.prefixed(data))

    def read(self):
        with suppress(OSError):  # a caller learns of it by a time-out, and then by a broken pipe
            for data in wire.frames(self.sock.makefile("rb")):
                self.on_frame(data)


class UDPTransport(Transport):
    kind = socket.SOCK_DGRAM

    def send(self, data):
        self.sock.send(data)

    def read(self):
        while self.sock.fileno() >= 0:
            with suppress(OSError):
                if data := self.sock.recv(65507):
                    self.on_frame(data)


class RouterClientSendOptions:
    timeout_ms = 10_000


class RouterClient:
    def __init__(self, transport, errorCallback=None):
        self.transport, transport.on_frame = transport, self.on_frame
        self.numbers, self.waiting = itertools.count(1), {}

    def call(self, name, request, options):
        (identifier, asked, answered), number = wire.CALLS[name], next(self.numbers) & 0xFFFF
        self.waiting[number] = answer = Future()
        self.transport.send(wire.frame(wire.REQUEST, number, identifier, wire.encode(asked, request or {})))
        reply = answer.result((options or RouterClientSendOptions).timeout_ms / 1000)
        if sub_error := reply.header.frame & 0xFFF:
            raise KServerException(sub_error)
        return wire.decode(answered, reply.payload)

    def on_frame(self, data):
        reply = wire.decode(wire.FRAME, data)
        self.waiting.pop(reply.header.message & 0xFFFF).set_result(reply)


class Stub:
    """Has the calls of one service. ``options`` works only by keyword, as the device comes before it."""

    def __init__(self, service, router):
        for name, (identifier, _, _) in wire.CALLS.items():
            if identifier >> 16 == service:
                setattr(self, name, self.method(router, name))

    @staticmethod
    def method(router, name):
        def call(request=None, *, options=None):
            return router.call(name, request, options)

        call.__name__ = name
        return call


class SessionManager:
    def __init__(self, router):
        self.router, self.event = router, threading.Event()

    def CreateSession(self, info, options=None):
        self.router.call("CreateSession", info, options)
        threading.Thread(target=self.keep_alive, daemon=True).start()

    def CloseSession(self, options=None):
        self.event.set()
        with suppress(Exception):
            self.router.call("CloseSession", None, options)

    def keep_alive(self):
        while not self.event.wait(0.165):
            self.router.call("KeepAlive", None, None)


def module(name, **contents):
    sys.modules[f"{__name__}.{name}"] = made = ModuleType(f"{__name__}.{name}")
    vars(made).update(contents)


def messages(name, **calls):
    module(
        f"autogen.messages.{name}_pb2",
        **{kind: partial(wire.Message, wire.CALLS[call][1]) for kind, call in calls.items()},
    )


for package in "Exceptions", "autogen", "autogen.client_stubs", "autogen.messages":
    module(package)
for kind in TCPTransport, UDPTransport, SessionManager:
    module(kind.__name__, **{kind.__name__: kind})
for kind in KException, KServerException:
    module(f"Exceptions.{kind.__name__}", **{kind.__name__: kind})
for name, service in {"Base": 2, "BaseCyclic": 3, "DeviceConfig": 9, "ControlConfig": 16}.items():
    module(f"autogen.client_stubs.{name}ClientRpc", **{f"{name}Client": partial(Stub, service)})
module("RouterClient", RouterClient=RouterClient, RouterClientSendOptions=RouterClientSendOptions)
messages("Session", CreateSessionInfo="CreateSession")
messages("ControlConfig", ControlModeInformation="GetKinematicSoftLimits")
messages(
    "Base",
    JointSpeeds="SendJointSpeedsCommand",
    GripperCommand="SendGripperCommand",
    ServoingModeInformation="SetServoingMode",
)
