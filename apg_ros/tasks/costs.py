"""The built-in costs. Each gives its values, and its slopes along the fields of ``Arm`` that it reads."""

from collections.abc import Callable
from dataclasses import dataclass
from math import cos

import numpy as np

from apg_ros.settings import TaskSettings

AIM = 0.6  # share of a bound that is aimed for: a cost that starts at the bound itself would settle beyond it
TILT_SCALE = 0.05  # rad beyond that, at which a tilt is clearly bad
ZONE_EDGE = 0.05  # m outside the zone over which its cost fades, since training looks only every 0.15 s
EDGE_SPEED = 0.1  # m/s more that are allowed there
SMOOTH_WEIGHT = 8.0  # s⁴/rad²


@dataclass(frozen=True)
class Arm[Array]:
    """What a cost sees: a row for each of many moments. The tool is ``tool_frame``, in ``base_link``."""

    tool_position: Array  # (n, 3) m
    tool_rotation: Array  # (n, 3, 3); its columns are the tool's axes
    tool_velocity: Array  # (n, 3) m/s
    joint_position: Array  # (n, joints) rad
    joint_velocity: Array  # (n, joints) rad/s
    joint_acceleration: Array  # (n, joints) rad/s²
    command: Array  # (n, joints) rad/s
    goal: Array  # (3,) m


# A number for each moment, 0 at best and about 1 when clearly bad; and the slopes, by the fields' names.
Evaluated = tuple[np.ndarray, dict[str, np.ndarray]]
Cost = Callable[[TaskSettings, Arm[np.ndarray]], Evaluated]


def upright(settings: TaskSettings, arm: Arm[np.ndarray]) -> Evaluated:
    axis = np.array(settings.upright_axis) / np.linalg.norm(settings.upright_axis)
    level = arm.tool_rotation[:, 2] @ axis
    chord = np.sqrt(np.maximum(2 - 2 * level, 1e-9))  # the tilt, rad, as long as that is small
    allowed = (2 - 2 * cos(AIM * settings.upright_tilt)) ** 0.5
    values, steepness = _beyond((chord - allowed) / TILT_SCALE)
    along_rotation = np.zeros_like(arm.tool_rotation)
    along_rotation[:, 2] = np.outer(-steepness / (TILT_SCALE * chord), axis)
    return values, {"tool_rotation": along_rotation}


def free_speed(settings: TaskSettings, tools: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The speed that the slow zone lets the tool have at no cost, m/s, and its slope along the tool's position.

    It rises with the distance from the zone, so that the arm has slowed down by its edge.
    """
    offsets = tools - settings.zone_position
    beyond_faces = np.abs(offsets) - np.array(settings.zone_size) / 2
    outside = np.maximum(beyond_faces.max(axis=1), 0) / ZONE_EDGE
    outwards = np.eye(3)[beyond_faces.argmax(axis=1)] * np.sign(offsets)
    return AIM * settings.zone_speed + EDGE_SPEED * outside**2, 2 * EDGE_SPEED / ZONE_EDGE * outside[:, None] * outwards


def slow_zone(settings: TaskSettings, arm: Arm[np.ndarray]) -> Evaluated:
    allowed, allowed_slope = free_speed(settings, arm.tool_position)
    speed = np.sqrt(np.square(arm.tool_velocity).sum(axis=1) + 1e-8)
    scale = 0.5 * settings.zone_speed
    values, steepness = _beyond((speed - allowed) / scale)
    return values, {
        "tool_velocity": (steepness / (scale * speed))[:, None] * arm.tool_velocity,
        "tool_position": -(steepness / scale)[:, None] * allowed_slope,
    }


def smooth(settings: TaskSettings, arm: Arm[np.ndarray]) -> Evaluated:
    values = SMOOTH_WEIGHT * np.square(arm.joint_acceleration).sum(axis=1)
    return values, {"joint_acceleration": 2 * SMOOTH_WEIGHT * arm.joint_acceleration}


def _beyond(excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Zero up to 0, then rising smoothly into a straight line, so that one bad moment cannot drown the rest."""
    excess = np.maximum(excess, 0)
    root = np.sqrt(1 + excess**2)
    return root - 1, excess / root


BUILT_IN: dict[str, Cost] = {"upright": upright, "slow_zone": slow_zone, "smooth": smooth}  # by their weights' names
