"""The parameters that a scene file sets. Launch files read them too, so this needs only NumPy and PyYAML."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from apg_ros.errors import InputError
from apg_ros.files.document import Entry
from apg_ros.settings import Configuration, TaskSettings

REQUIRED_KEYS, OPTIONAL_KEYS = ["start", "goal"], ["start_spread", "goal_orientation", "obstacles", "trials", "tasks"]
NAMES = {"obstacles": "cost.obstacle"} | {entry.name: f"task.{entry.name}" for entry in fields(TaskSettings)}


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
        parameters["task.custom"] = f"{(document.file.parent / Path(source).expanduser()).resolve()}:{function}"
    if "goal_orientation" in keys:
        quaternion = keys["goal_orientation"].numbers(4)
        if abs(np.linalg.norm(quaternion) - 1) > 0.02:
            keys["goal_orientation"].expected("a quaternion w, x, y, z of length 1")
        parameters["reach.goal_orientation"] = (quaternion / np.linalg.norm(quaternion)).tolist()
    return parameters
