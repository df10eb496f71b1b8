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
from apg_ros.files.document import Entry, parse_yaml
from apg_ros.resources import user_path
from apg_ros.settings import PARAMETERS, Configuration, TaskSettings
from apg_ros.validation import NamedValue, is_number

# The keys of a scene file, and the parameter that each key under its ``tasks`` sets.
REQUIRED_KEYS = ["start"]
OPTIONAL_KEYS = ["goal", "steps", "duration", "start_spread", "goal_orientation", "trials", "tasks"]
OPTIONAL_KEYS += ["obstacles", "obstacles_from"]
TASK_KEYS = {"obstacles": "cost.obstacle"} | {entry.name: f"task.{entry.name}" for entry in fields(TaskSettings)}
SECTION = "ros__parameters"
GROUPS = {parameter.group for parameter in PARAMETERS.values()}
# Where a limit is given twice, the stricter holds.
STRICTER = {
    "reach.speed_scale": min,
    "guard.tool_speed": min,
    "guard.margin": max,
    "guard.reaction": max,
    "connection_timeout": min,
}
# How the names of the parameters begin that need sensors, moving obstacles or a node's services.
LIVE_ONLY = ("camera.", "reach.step_aside", "reach.practice_rounds")


def configure(
    assignments: Sequence[str], defaults: Mapping[str, Any] | None = None, unused: tuple[str, ...] = LIVE_ONLY
) -> Configuration:
    """The configuration after ``defaults``, and then each ``NAME=VALUE`` of ``--set``.

    A parameter whose name begins as one of ``unused`` would have no effect on the command, and is refused.
    """
    changes: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, text = assignment.replace(":=", "=").partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not '{assignment}'")
        name = name.strip()
        value = parse_yaml(text, f"--set {assignment}")
        Configuration().changed({name: value})  # a bad value is refused even if another would replace it
        if name.startswith(unused):
            raise InputError(f"--set: '{name}' has no effect on this command; leave it out")
        changes[name], note = settle(name, changes.get(name, value), value)
        if note:
            print(f"note: {note}")
    return Configuration().changed({**(defaults or {}), **changes})


def settle(name: str, earlier: Any, later: Any) -> tuple[Any, str]:
    """Which of two values for one parameter holds, and a note that says so, unless they are equal."""
    if earlier == later:
        return later, ""
    both = f"{name} is given as {earlier} and then as {later}"
    if name not in STRICTER:
        return later, f"{both}; the later, {later}, holds"
    stricter = STRICTER[name](earlier, later, key=lambda value: NamedValue(name, value).number())
    return stricter, f"{both}; the stricter, {stricter}, holds"


def scene_parameters(document: Entry) -> dict[str, Any]:
    """By their ROS names: the scene's ``tasks``, and its ``goal_orientation``, which a goal sent as a point lacks."""
    keys = document.mapping(REQUIRED_KEYS, OPTIONAL_KEYS)
    tasks = keys["tasks"].mapping([], TASK_KEYS) if "tasks" in keys else {}
    parameters = {}
    for key, entry in tasks.items():
        parameter = PARAMETERS[TASK_KEYS[key]]
        value = parameter.checked(entry)
        parameters[parameter.name] = list(value) if isinstance(value, tuple) else value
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
