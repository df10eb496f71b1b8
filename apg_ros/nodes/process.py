"""A node's process, from its command line to its exit status."""

import gc
import json
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import rclpy
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from apg_ros.errors import ApgError, InputError
from apg_ros.files.document import parse_yaml
from apg_ros.files.parameters import for_ros, read_parameter_file
from apg_ros.nodes.base import TunableNode
from apg_ros.resources import resource, user_path


def run(name: str, make_node: Callable[[str], TunableNode], shared_memory: bool = False) -> int:
    """Spin the node ``name`` until it is told to end. Returns the exit status. Large inputs need ``shared_memory``."""
    if not shared_memory:
        os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(resource("config/no_shared_memory.xml")))
    # rclpy's own handlers would shut ROS down before the node could stop the arm.
    signals: list[int] = []
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT:
        signal.signal(number, lambda number, _: signals.append(number))
    try:
        _start_ros(name)
        node, executor = make_node(name), SingleThreadedExecutor()
        executor.add_node(node)
        try:
            node.check_spelling()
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


def _start_ros(node: str) -> None:
    """With the parameters read as every other file is: ROS's own parser refuses much that people type."""
    words = list(sys.argv)
    with TemporaryDirectory() as folder:
        for place, (option, word) in enumerate(zip(sys.argv, sys.argv[1:], strict=False), 1):
            name, _, value = word.partition(":=")
            if option == "--params-file":
                words[place] = f"{folder}/{place}.yaml"
                sections = read_parameter_file(user_path(word), node)
                Path(words[place]).write_text(json.dumps(sections, ensure_ascii=False, default=str), "utf-8")
            elif option in ("-p", "--param") and value.startswith("["):
                words[place] = f"{name}:={json.dumps(for_ros(parse_yaml(value, name)), default=str)}"
        try:
            rclpy.init(args=words, signal_handler_options=SignalHandlerOptions.NO)
        except RuntimeError as error:  # rclpy's errors share no nearer base
            raise InputError(f"ROS did not start: {error}") from None
