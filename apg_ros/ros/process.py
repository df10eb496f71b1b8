"""A node's process, from its command line to its exit status."""

import gc
import signal
import sys
from collections.abc import Callable

import rclpy
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor

from apg_ros.errors import ApgError, InputError
from apg_ros.ros.arguments import start_ros
from apg_ros.ros.transport import udp_only
from apg_ros.ros.tunable_node import TunableNode


def run(name: str, make_node: Callable[[str], TunableNode]) -> int:
    """Spin the node ``name`` until it is told to end. Returns the exit status."""
    # rclpy's own handlers would shut ROS down before the node could stop the arm.
    signals: list[int] = []
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT:
        signal.signal(number, lambda number, _: signals.append(number))
    try:
        with udp_only():
            start_ros(name)
        node = make_node(name)
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            node.check_spelling()
            sys.setswitchinterval(0.001)  # no thread that unpacks an answer may keep a tick waiting for longer
            gc.freeze()  # a full collection over everything imported would stall the node for several ticks
            while not signals:
                executor.spin_once(0.05)
        finally:
            node.finish()
            node.destroy_node()
    except (ApgError, ParameterException) as error:
        print(f"{name}: {error}", file=sys.stderr)
        return error.exit_status if isinstance(error, ApgError) else InputError.exit_status
    finally:
        rclpy.try_shutdown()
    return 0
