"""Whether a path keeps to the bounds that added tasks state: the upright task's tilt, and the slow zone's speed."""

import numpy as np

from apg_ros.arm.kinematics import World, tool_position, tool_rotation
from apg_ros.settings import TaskSettings

LENIENCE = 1.1  # times its bound that a measure may reach: tasks are learned as costs, and are not guarded


def has_bounds(settings: TaskSettings) -> bool:
    return bool(settings.upright or settings.slow_zone)


def zone_speeds(settings: TaskSettings, tools: np.ndarray) -> np.ndarray:
    """The speed that the tool should keep under at each of some positions, m/s. The zone is taken a little larger."""
    near = (np.abs(tools - settings.zone_position) < np.array(settings.zone_size) / 2 + 0.02).all(axis=1)
    return np.where(near & (settings.slow_zone > 0), settings.zone_speed, np.inf)


def broken_bound(world: World, settings: TaskSettings, poses: np.ndarray, velocities: np.ndarray) -> str:
    """Each bound that joint ``poses``, rad, and ``velocities``, rad/s, plainly break; empty if there is none."""
    poses = np.ascontiguousarray(poses)
    broken = []
    if settings.upright:
        axis = np.array(settings.upright_axis) / np.linalg.norm(settings.upright_axis)
        tilts = np.arccos((tool_rotation(world, poses)[:, 2] @ axis).clip(-1, 1))
        if tilt := _worst_excess(tilts, settings.upright_tilt):
            broken.append(f"the tool tilts by {tilt:.2f} rad, where task.upright_tilt allows {settings.upright_tilt:g}")
    if settings.slow_zone:
        tools, jacobians = tool_position(world, poses)
        inside = (np.abs(tools - settings.zone_position) < np.array(settings.zone_size) / 2).all(axis=1)
        speeds = np.linalg.norm(jacobians @ velocities[..., None], axis=(1, 2))
        if speed := _worst_excess(np.where(inside, speeds, 0), settings.zone_speed):
            broken.append(
                f"the tool moves at {speed:.2f} m/s in the slow zone, "
                f"where task.zone_speed allows {settings.zone_speed:g}"
            )
    return " and ".join(broken)


def broken_along(world: World, settings: TaskSettings, path: np.ndarray, interval: float | np.ndarray) -> str:
    """``broken_bound`` for poses that are ``interval`` s apart, or at those times."""
    if not has_bounds(settings) or len(path) < 2:
        return ""
    return broken_bound(world, settings, path, np.gradient(path, interval, axis=0))


def _worst_excess(measures: np.ndarray, bound: float) -> float:
    """The greatest measure that breaks ``bound``, or 0.

    A path that starts beyond the bound cannot help that. It must get no worse, and must end within it.
    """
    been_within = np.maximum.accumulate(measures <= bound)
    been_within[-1] = True
    allowed = LENIENCE * np.where(been_within, bound, measures[0])
    return float(measures[measures > allowed].max(initial=0))
