"""What every node shares: its parameters, its services and its diagnostics."""

from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter as RosParameter
from rclpy.task import Future as RosFuture
from std_srvs.srv import Trigger

from apg_ros.errors import ApgError, InputError
from apg_ros.files.document import parse_yaml
from apg_ros.files.parameters import STRICTER, for_ros
from apg_ros.resources import user_path
from apg_ros.ros import topics
from apg_ros.ros.arguments import overrides
from apg_ros.settings import Configuration, Parameter

OK = DiagnosticStatus.OK
WARN = DiagnosticStatus.WARN
ERROR = DiagnosticStatus.ERROR


class TunableNode(Node):
    """A node with the parameters of some ``groups`` of the configuration, checked and applied as they are set."""

    def __init__(self, name: str, groups: Collection[str] = ()) -> None:
        super().__init__(name)
        self._prefix = name  # service names stay put if the node is renamed
        self._tunable = {entry.name: entry for entry in Configuration().parameters() if entry.group in groups}
        given = overrides(name)
        for note in given.notes:
            self.get_logger().info(note)
        ours = {key: value for key, value in given.values.items() if key in self._tunable}
        self.configuration = Configuration().changed(ours)
        self._ceilings: dict[str, float] = {}
        for entry in self._tunable.values():
            value = list(entry.value) if isinstance(entry.value, tuple) else entry.value
            self.declare_parameter(entry.name, value, _descriptor(entry))
        self.add_pre_set_parameters_callback(lambda parameters: [self._as_typed(each) for each in parameters])
        self.add_on_set_parameters_callback(self._check)
        self.add_post_set_parameters_callback(self._apply)
        self._diagnostics = self.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, 10)
        self._said = ""

    def declare(self, name: str, default: Any, description: str, live: bool = False) -> Any:
        """Declare one of the node's own parameters, and return its value."""
        descriptor = ParameterDescriptor(description=description, read_only=not live)
        return self.declare_parameter(name, default, descriptor).value

    def declare_file(self, name: str, description: str) -> Path:
        if not (path := self.declare(name, "", description)):
            raise InputError(f"the parameter '{name}' is needed. {description}")
        return user_path(path)

    def check_spelling(self) -> None:
        """Refuse a given parameter that was meant for this node, and would have no effect."""
        overrides(self._prefix).check(list(self.get_parameters_by_prefix("")))

    def cap(self, *names: str) -> None:
        """From now on, refuse to make these limits looser than they are."""
        self._ceilings = {name: self.get_parameter(name).value for name in names}

    def offer(self, name: str, action: Callable[[], str]) -> None:
        """Serve ``node/name``. The reply holds what ``action`` returns, or the error that it raises."""
        self.create_service(Trigger, f"{self._prefix}/{name}", lambda _, reply: _answered(reply, action))

    def offer_slow(self, name: str, begin: Callable[[], Future[str]]) -> None:
        """As ``offer``, for work that ``begin`` hands to another thread. The node's other callbacks go on meanwhile."""

        async def serve(_: Any, reply: Any) -> Any:
            work = begin()
            done = RosFuture(executor=self.executor)
            work.add_done_callback(done.set_result)
            await done
            return _answered(reply, work.result)

        group = MutuallyExclusiveCallbackGroup()  # its own, or the wait would hold up every timer
        self.create_service(Trigger, f"{self._prefix}/{name}", serve, callback_group=group)

    def seconds(self) -> float:
        """The time on the node's clock, which may be simulated."""
        return self.get_clock().now().nanoseconds / 1e9

    def every(self, period: float, callback: Callable[[], None]) -> None:
        """Call back on steady time, which runs whatever ``/clock`` does."""
        self.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def diagnose(self, level: bytes, message: str, **values: object) -> None:
        """Publish on ``/diagnostics``, and log the message if it is news."""
        details = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        status = DiagnosticStatus(level=level, name=self.get_fully_qualified_name(), message=message, values=details)
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)
        if message != self._said:
            self._said = message
            if level == ERROR:
                self.get_logger().error(message)
            else:
                self.get_logger().info(message)

    def tuned(self, changes: dict[str, Any]) -> None:
        """Called once parameters have changed, with ``configuration`` up to date."""

    def finish(self) -> None:
        """Called on every way out, while ROS still works."""

    def _as_typed(self, parameter: RosParameter) -> RosParameter:
        """``ros2 param set`` sends ``15e-2`` and ``[0, 0, 0.1]`` as text."""
        entry = self._tunable.get(parameter.name)
        if entry and isinstance(parameter.value, str) and not isinstance(entry.value, str):
            with suppress(InputError, TypeError):  # the check that follows says what is wrong
                return RosParameter(entry.name, value=for_ros(parse_yaml(parameter.value, entry.name)))
        return parameter

    def _changed(self, parameters: list[Any]) -> Configuration:
        return self.configuration.changed({each.name: each.value for each in parameters if each.name in self._tunable})

    def _check(self, parameters: list[Any]) -> SetParametersResult:
        try:
            self._changed(parameters)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        for each in parameters:
            ceiling = self._ceilings.get(each.name)
            if ceiling is not None and STRICTER[each.name](ceiling, each.value) != each.value:
                reason = f"{each.name} was launched as {ceiling:g}; to loosen it to {each.value:g}, launch again"
                return SetParametersResult(successful=False, reason=reason)
        return SetParametersResult(successful=True)

    def _apply(self, parameters: list[Any]) -> None:
        self.configuration = self._changed(parameters)
        if self.executor is not None:  # and not while the node is still declaring its own
            self.tuned({parameter.name: parameter.value for parameter in parameters})


def _answered(reply: Any, action: Callable[[], str]) -> Any:
    try:
        reply.message = action()
        reply.success = True
    except ApgError as error:
        reply.message = str(error)
    return reply


def _descriptor(entry: Parameter) -> ParameterDescriptor:
    # Dynamic typing lets 1 stand for 1.0; the type is checked with the range.
    description = f"{entry.description} Unit: {entry.unit}." if entry.unit else entry.description
    descriptor = ParameterDescriptor(description=description, dynamic_typing=True)
    if isinstance(entry.value, float):
        descriptor.floating_point_range = [FloatingPointRange(from_value=float(entry.low), to_value=float(entry.high))]
    elif type(entry.value) is int:
        descriptor.integer_range = [IntegerRange(from_value=int(entry.low), to_value=int(entry.high))]
    return descriptor
