"""The parameters of the system's other nodes, kept in step, and set by name."""

import threading
import time
from array import array
from collections.abc import Mapping
from functools import partial
from typing import Any

from rcl_interfaces.msg import ParameterEvent
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.parameter_client import AsyncParameterClient
from rclpy.qos import qos_profile_parameter_events
from rclpy.task import Future

from apg_ros.errors import ApgError, InputError
from apg_ros.files.parameters import for_ros
from apg_ros.ros.tunable_node import TunableNode

ADAPTER = "apg_adapter"
OWNERS = ADAPTER, "koopman_model", "sim_arm"  # a parameter belongs to the first that has it
ANSWER = 5.0  # s in which a node must answer
REFRESH = 10.0  # s after which all are read again, in case the news of a change was lost


class RemoteParameters:
    """They are read when they change, and not polled: each request takes time from the node that answers it."""

    def __init__(self, node: TunableNode) -> None:
        self.values: Mapping[str, Any] = {}
        self._clients = {owner: AsyncParameterClient(node, owner) for owner in OWNERS}
        self._owners = {node.resolve_topic_name(owner): owner for owner in OWNERS}
        self._known: dict[str, dict[str, Any]] = {owner: {} for owner in OWNERS}
        self._due = dict.fromkeys(OWNERS, 0.0)
        node.create_subscription(ParameterEvent, "/parameter_events", self._on_event, qos_profile_parameter_events)
        node.every(0.25, self._read_those_due)

    def set(self, changes: Mapping[str, Any]) -> None:
        """Wait until they are set, which is not for the node's own thread. Each node takes all of its own, or none."""
        for owner in dict.fromkeys(map(self._owner_of, changes)):
            self.set_on(owner, {name: value for name, value in changes.items() if self._owner_of(name) == owner})

    def set_on(self, owner: str, changes: Mapping[str, Any]) -> None:
        parameters = [Parameter(name, value=for_ros(value)) for name, value in changes.items()]
        result = answer_of(self._clients[owner].set_parameters_atomically(parameters), owner).result
        self._due[owner] = 0.0
        if not result.successful:
            raise InputError(result.reason)

    def _owner_of(self, name: str) -> str:
        for owner in OWNERS:
            if name in self._known[owner]:
                return owner
        raise InputError(f"{name} belongs to a node that is not running")

    def _on_event(self, event: ParameterEvent) -> None:
        if event.node in self._owners:
            self._due[self._owners[event.node]] = 0.0

    def _read_those_due(self) -> None:
        now = time.monotonic()
        for owner, client in self._clients.items():
            if not client.services_are_ready():
                self._due[owner] = 0.0
                self._keep(owner, {})
            elif now > self._due[owner]:
                self._due[owner] = now + (REFRESH if self._known[owner] else 1.0)  # a first reply is often lost
                client.list_parameters(callback=partial(self._on_names, owner))

    def _on_names(self, owner: str, reply: Future) -> None:
        names = reply.result().result.names
        self._clients[owner].get_parameters(names, callback=partial(self._on_values, owner, names))

    def _on_values(self, owner: str, names: list[str], reply: Future) -> None:
        values = map(parameter_value_to_python, reply.result().values)
        self._keep(owner, {name: _as_declared(value) for name, value in zip(names, values, strict=False)})

    def _keep(self, owner: str, values: dict[str, Any]) -> None:
        if values != self._known[owner]:
            self._known[owner] = values
            self.values = {name: value for each in reversed(OWNERS) for name, value in self._known[each].items()}


def answer_of(request: Future, who: str) -> Any:
    """Wait for the reply to a service call, while another thread spins the node."""
    answered = threading.Event()
    request.add_done_callback(lambda _: answered.set())
    if not answered.wait(ANSWER):
        request.cancel()
        raise ApgError(f"{who} has not answered in {ANSWER:g} s; if the arm moves, use the emergency stop")
    return request.result()


def _as_declared(value: Any) -> Any:
    """``settings.py`` has its vectors as tuples."""
    return tuple(value) if isinstance(value, list | array) else value
