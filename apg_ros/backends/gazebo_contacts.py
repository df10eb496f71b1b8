"""Hears Gazebo's contact sensors, through gz-transport's C interface: many installations lack its Python one."""

import ctypes
import re
from collections.abc import Callable, Mapping
from queue import Empty, SimpleQueue

from apg_ros.backends.gazebo_world import contact_topic
from apg_ros.errors import ArmError

CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_void_p)
PATIENCE = 10.0  # s


class ContactListener:
    """Gazebo delivers messages in order, from another thread. A step's clock thus closes the step before it."""

    def __init__(self, library: str, world: str, names: Mapping[str, str]) -> None:
        """``library`` is any that links to gz-transport, and ``names`` says what to call each link."""
        self._names = names
        # A serialized gz.msgs.Contacts holds, as plain text, two "model::link::shape" for each contact.
        self._link = re.compile(f"::({'|'.join(names)})::".encode())
        self._touching: set[str] = set()
        self._steps: SimpleQueue[set[str]] = SimpleQueue()
        self._transport = ctypes.CDLL(library)
        self._transport.gzTransportNodeCreate.restype = ctypes.c_void_p
        self._node = ctypes.c_void_p(self._transport.gzTransportNodeCreate(None))
        self._callbacks = [
            self._subscribe(contact_topic(world), self._on_contacts),
            self._subscribe(f"/world/{world}/clock", self._on_clock),
        ]

    def next_step(self) -> set[str]:
        """Call once after each physics step. Returns what touched what in the step before."""
        try:
            return self._steps.get(timeout=PATIENCE)
        except Empty:
            raise ArmError("Gazebo's messages do not arrive, so contacts would go unseen; check GZ_IP") from None

    def close(self) -> None:
        self._transport.gzTransportNodeDestroy(ctypes.byref(self._node))

    def _subscribe(self, topic: str, hear: Callable[[bytes], None]) -> object:
        callback = CALLBACK(lambda data, size, *_: hear(ctypes.string_at(data, size)))
        if self._transport.gzTransportSubscribe(self._node, topic.encode(), callback, None):
            raise ArmError("Gazebo's transport did not start; check GZ_IP and GZ_PARTITION")
        return callback  # to be kept alive for as long as the subscription

    def _on_contacts(self, message: bytes) -> None:
        links = [self._names[link.decode()] for link in self._link.findall(message)]
        self._touching.update(" and ".join(sorted(pair)) for pair in zip(links[::2], links[1::2], strict=True))

    def _on_clock(self, _: bytes) -> None:
        touched = self._touching
        self._touching = set()
        self._steps.put(touched)
