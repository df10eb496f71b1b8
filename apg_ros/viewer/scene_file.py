"""Writes a scene as ``files/scene.py`` reads it."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from apg_ros.arm.obstacle import Obstacle
from apg_ros.files.parameters import TASK_KEYS
from apg_ros.files.scene import Scene
from apg_ros.files.steps import step_keys
from apg_ros.settings import PARAMETERS

DECIMALS = 5


def scene_text(scene: Scene, parameters: Mapping[str, Any]) -> str:
    """With those of ``parameters`` that a scene can hold, and without its trials, which may no longer be clear."""
    keys: dict[str, Any] = {"start": scene.start, "start_spread": scene.start_spread}
    first, *later = scene.steps
    if later or first.handles or "joints" in step_keys(first):
        keys["steps"] = [step_keys(step) for step in scene.steps]
    else:
        keys |= step_keys(first)
    keys["obstacles"] = [_obstacle_keys(obstacle) for obstacle in scene.obstacles if not obstacle.held]
    tuned = {name: value for name, value in parameters.items() if value != PARAMETERS[name].value}
    keys["tasks"] = {key: tuned[name] for key, name in TASK_KEYS.items() if name in tuned} or None
    return yaml.safe_dump(_plain(keys), sort_keys=False, default_flow_style=None, allow_unicode=True)


def _obstacle_keys(obstacle: Obstacle) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):  # at a pitch of 90°, any of the answers will do
        rpy = Rotation.from_matrix(obstacle.rotation).as_euler("xyz")
    return {
        "name": obstacle.name,
        "shape": obstacle.shape,
        "position": obstacle.position,
        "size": obstacle.size if obstacle.shape == "box" else None,
        "radius": obstacle.size[0] / 2 if obstacle.shape != "box" else None,
        "height": obstacle.size[2] if obstacle.shape == "cylinder" else None,
        "rpy": rpy if rpy.any() else None,
    }


def _plain(value: Any) -> Any:
    """In Python's own types, rounded, and without the keys that are unset."""
    match value:
        case dict():
            return {key: _plain(each) for key, each in value.items() if each is not None and each is not False}
        case list() | tuple() | np.ndarray():
            return [_plain(each) for each in value]
        case float():
            return round(float(value), DECIMALS)
    return value
