"""Deserializes a ``MarkerArray``, but takes the points of large triangle lists straight from its CDR bytes.

As Python objects those of a fine mesh would take a second, each time that it is published.
"""

from functools import cache
from importlib import import_module

import numpy as np
from rclpy.serialization import deserialize_message
from visualization_msgs.msg import Marker, MarkerArray

LARGE = 2000  # bytes a marker, on average, from which an array is worth looking into. A cube has about 250
LITTLE_ENDIAN = b"\0\1"
HEADER = 4  # bytes, after which alignment is counted
SIZES = {"boolean": 1, "uint8": 1, "int32": 4, "uint32": 4, "float": 4, "double": 8}  # bytes
# The bytes of each thing that a marker has lists of, and their alignment.
ELEMENTS = {
    "geometry_msgs/Point": (24, 8),
    "std_msgs/ColorRGBA": (16, 4),
    "visualization_msgs/UVCoordinate": (8, 4),
    "uint8": (1, 1),
}


def read_markers(content: bytes) -> tuple[list[Marker], dict[int, np.ndarray]]:
    """The markers, and by their index the (n, 3) points of those whose own lists have been cut short."""
    count = _number(content, HEADER)
    if not content.startswith(LITTLE_ENDIAN) or len(content) < LARGE * count:
        return deserialize_message(content, MarkerArray).markers, {}
    kept = []
    kept_to = 0
    points = {}
    at = HEADER + 4
    for index in range(count):
        is_triangle_list = False
        for name, kind in _fields("visualization_msgs/Marker").items():
            start = _aligned(at, 4)
            at = _end(content, at, kind)
            if name == "type":
                is_triangle_list = _number(content, start) == Marker.TRIANGLE_LIST
            elif is_triangle_list and name in ("points", "colors", "uv_coordinates") and _number(content, start):
                length = _number(content, start)
                size, _ = ELEMENTS[_element(kind)]
                first = at - length * size
                if name == "points":
                    points[index] = np.frombuffer(content, "<f8", 3 * length, first).reshape(-1, 3)
                # One element stays, so that all that follows keeps its alignment.
                kept += [content[kept_to:start], (1).to_bytes(4, "little"), content[start + 4 : first + size]]
                kept_to = at
    return deserialize_message(b"".join([*kept, content[kept_to:]]), MarkerArray).markers, points


def _end(content: bytes, at: int, kind: str) -> int:
    """Where a value of the type ``kind`` ends, if the one before it ends ``at`` that byte."""
    if kind in SIZES:
        return _aligned(at, SIZES[kind]) + SIZES[kind]
    if kind == "string" or kind.startswith("sequence<"):
        size, alignment = (1, 1) if kind == "string" else ELEMENTS[_element(kind)]
        at = _aligned(at, 4)
        length = _number(content, at)
        return _aligned(at + 4, alignment) + length * size if length else at + 4
    for field in _fields(kind).values():
        at = _end(content, at, field)
    return at


@cache
def _fields(kind: str) -> dict[str, str]:
    """Asked of the message itself, since they differ between ROS's releases."""
    package, name = kind.split("/")
    return getattr(import_module(f"{package}.msg"), name).get_fields_and_field_types()


def _element(sequence: str) -> str:
    return sequence.removeprefix("sequence<").removesuffix(">")


def _aligned(at: int, alignment: int) -> int:
    return at + -(at - HEADER) % alignment


def _number(content: bytes, at: int) -> int:
    return int.from_bytes(content[at : at + 4], "little")
