"""Starts ROS with a node's command line."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import rclpy
from rclpy.signals import SignalHandlerOptions

from apg_ros.errors import InputError
from apg_ros.files.document import parse_yaml
from apg_ros.files.parameters import for_ros, read_parameter_file
from apg_ros.resources import user_path


def start_ros(node: str) -> None:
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
