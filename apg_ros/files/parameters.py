"""Parameters as users write them: with ``--set``, in a scene, and in a ROS parameter file.

Launch files import this, so it needs only NumPy and PyYAML.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from apg_ros.errors import InputError
from apg_ros.files.document import Entry, is_number, parse_yaml
from apg_ros.resources import user_path
from apg_ros.settings import Configuration, TaskSettings

REQUIRED_KEYS, OPTIONAL_KEYS = ["start", "goal"], ["start_spread", "goal_orientation", "obstacles", "trials", "tasks"]
NAMES = {"obstacles": "cost.obstacle"} | {entry.name: f"task.{entry.name}" for entry in fields(TaskSettings)}
SECTION, GROUPS = "ros__parameters", {entry.group for entry in Configuration().parameters()}


def configure(assignments: Sequence[str], defaults: Mapping[str, Any] | None = None) -> Configuration:
    """The configuration after ``defaults``, and then each ``NAME=VALUE`` of ``--set``."""
    changes = dict(defaults or {})
    for assignment in assignments:
        name, equals, value = assignment.replace(":=", "=").partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not '{assignment}'")
        changes[name.strip()] = parse_yaml(value, f"--set {assignment}")
    return Configuration().changed(changes)


def scene_parameters(document: Entry) -> dict[str, Any]:
    """By their ROS names: the scene's ``tasks``, and its ``goal_orientation``, which a goal sent as a point lacks."""
    keys = document.mapping(REQUIRED_KEYS, OPTIONAL_KEYS)
    known, parameters = {entry.name: entry for entry in Configuration().parameters()}, {}
    for key, entry in (keys["tasks"].mapping([], NAMES) if "tasks" in keys else {}).items():
        try:
            value = known[NAMES[key]].checked(entry.value)
        except InputError as error:
            entry.refuse(str(error).removeprefix(f"{NAMES[key]} "))
        parameters[NAMES[key]] = list(value) if isinstance(value, tuple) else value
    source, _, function = str(parameters.get("task.custom", "")).rpartition(":")
    if source.endswith(".py"):  # beside the scene, wherever that is read from
        parameters["task.custom"] = f"{(document.file.parent / user_path(source)).resolve()}:{function}"
    if "goal_orientation" in keys:
        parameters["reach.goal_orientation"] = parse_orientation(keys["goal_orientation"]).tolist()
    return parameters


def parse_orientation(entry: Entry) -> np.ndarray:
    quaternion = entry.numbers(4)
    if abs(np.linalg.norm(quaternion) - 1) > 0.02:
        entry.expected("a quaternion w, x, y, z of length 1")
    return quaternion / np.linalg.norm(quaternion)


def for_ros(value: Any) -> Any:
    """``value`` as ROS can take it: it refuses a list that mixes 0 and 0.1."""
    if isinstance(value, list) and all(map(is_number, value)) and float in map(type, value):
        return [float(each) for each in value]
    return value


def read_parameter_file(file: Path, node: str) -> dict[str, Any]:
    """A ROS parameter file, ``for_ros``. ROS would pass over a slip in the name of ``node``, and all under it."""
    return _sections(Entry.read(file, drop_python_tags=True), node)  # launch files write lists as Python tuples


def _sections(entry: Entry, node: str) -> dict[str, Any]:
    if not isinstance(entry.value, dict):
        entry.refuse(f"parameters must stand under a node's name, or '/**', and then '{SECTION}'")
    sections = {}
    for key in entry.value:
        name = str(key).rpartition("/")[2]
        # A longer name, such as apg_adapter_2, is taken for another node's.
        if not name.startswith((node, SECTION)) and (meant := get_close_matches(name, [node, SECTION], cutoff=0.85)):
            entry.refuse(f"unknown key '{name}'; did you mean '{meant[0]}'?")
        sections[key] = _values(entry.at(key)) if key == SECTION and entry.key else _sections(entry.at(key), node)
    return sections


def _values(entry: Entry) -> Any:
    if entry.value is None:
        entry.refuse("has no value; give it one, or remove it")
    if not isinstance(entry.value, dict):
        return for_ros(entry.value)
    # A group may have all its lines commented out.
    return {key: _values(entry.at(key)) for key, value in entry.value.items() if value or key not in GROUPS}
