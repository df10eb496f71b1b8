"""Starts ROS with a node's command line."""

import json
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import rclpy
from rclpy.signals import SignalHandlerOptions

from apg_ros.errors import InputError
from apg_ros.files.overrides import Overrides
from apg_ros.files.parameters import SECTION


@cache
def overrides(node: str) -> Overrides:
    """The parameters that this process was started with."""
    first = sys.argv.index("--ros-args") if "--ros-args" in sys.argv else len(sys.argv)
    return Overrides(node, sys.argv[first:])


def start_ros(node: str) -> None:
    """ROS gets the parameters already settled: its own parser refuses much that people type, and passes over more."""
    given = overrides(node)
    with TemporaryDirectory() as folder:
        words = [node, *given.other_words]
        if given.values:
            file = Path(folder, "parameters.yaml")
            file.write_text(json.dumps({"/**": {SECTION: given.values}}, ensure_ascii=False, default=str), "utf-8")
            words += ["--ros-args", "--params-file", str(file)]
        try:
            rclpy.init(args=words, signal_handler_options=SignalHandlerOptions.NO)
        except RuntimeError as error:  # rclpy's errors share no nearer base
            raise InputError(f"ROS did not start: {error}") from None
