"""``apg parameters``: prints every parameter at its default."""

import argparse
from collections.abc import Sequence

from apg_ros.settings import Configuration


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("apg parameters", description="Print every parameter, as a ROS parameter file.")
    parser.parse_args(arguments)
    print(Configuration().as_parameter_file(), end="")
    return 0
