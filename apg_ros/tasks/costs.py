"""The built-in costs, and the loading of a user's own. See docs/tasks.md."""

import runpy
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib import import_module
from math import cos

import torch
from torch import Tensor

from apg_ros.errors import InputError
from apg_ros.resources import user_path
from apg_ros.settings import TaskSettings

AIM = 0.6  # share of a bound that is aimed for: a cost that starts at the bound itself would settle beyond it
ZONE_EDGE = 0.05  # m outside the zone over which its cost fades, since training looks only every 0.15 s


@dataclass(frozen=True)
class Arm:
    """What a cost sees: a row for each of many moments. The tool is ``tool_frame``, in ``base_link``."""

    tool_position: Tensor  # (n, 3) m
    tool_rotation: Tensor  # (n, 3, 3); its columns are the tool's axes
    tool_velocity: Tensor  # (n, 3) m/s
    joint_position: Tensor  # (n, joints) rad
    joint_velocity: Tensor  # (n, joints) rad/s
    joint_acceleration: Tensor  # (n, joints) rad/s²
    command: Tensor  # (n, joints) rad/s
    goal: Tensor  # (3,) m


Cost = Callable[[Arm], Tensor]  # one number for each moment: 0 at best, and about 1 when clearly bad


def upright(settings: TaskSettings, arm: Arm) -> Tensor:
    axis = torch.tensor(settings.upright_axis, dtype=arm.goal.dtype)
    level = arm.tool_rotation[:, 2] @ (axis / axis.norm())
    chord = (2 - 2 * level).clamp(min=1e-9).sqrt()  # the tilt, rad, as long as that is small
    allowed = (2 - 2 * cos(AIM * settings.upright_tilt)) ** 0.5
    return _beyond((chord - allowed) / 0.05)


def slow_zone(settings: TaskSettings, arm: Arm) -> Tensor:
    centre, size = (torch.tensor(each, dtype=arm.goal.dtype) for each in (settings.zone_position, settings.zone_size))
    outside = ((arm.tool_position - centre).abs() - size / 2).amax(dim=1)
    speed = (arm.tool_velocity.square().sum(dim=1) + 1e-8).sqrt()
    # The allowed speed rises with the distance from the zone, so that the arm has slowed down by its edge.
    allowed = AIM * settings.zone_speed + 0.1 * (outside / ZONE_EDGE).relu().square()
    return _beyond((speed - allowed) / (0.5 * settings.zone_speed))


def smooth(settings: TaskSettings, arm: Arm) -> Tensor:
    return 8 * arm.joint_acceleration.square().sum(dim=1)


def _beyond(excess: Tensor) -> Tensor:
    """Zero up to 0, then rising smoothly into a straight line, so that one bad moment cannot drown the rest."""
    return (1 + excess.relu().square()).sqrt() - 1


def active_costs(settings: TaskSettings) -> dict[str, tuple[float, Cost]]:
    """The weight and function of each cost that is switched on, by the name to report it under."""
    built_in = {"upright": upright, "slow_zone": slow_zone, "smooth": smooth}
    costs: dict[str, tuple[float, Cost]] = {
        name: (getattr(settings, name), partial(cost, settings)) for name, cost in built_in.items()
    }
    if settings.custom and settings.custom_weight:
        costs[settings.custom] = settings.custom_weight, _load(settings.custom)
    return {name: (weight, cost) for name, (weight, cost) in costs.items() if weight}


@lru_cache(maxsize=1)
def _load(path: str) -> Cost:
    source, _, function = path.rpartition(":")
    try:
        names = runpy.run_path(str(user_path(source))) if source.endswith(".py") else vars(import_module(source))
    except Exception as error:  # the user's code can fail in any way
        raise InputError(f"task.custom: cannot load '{path}': {error!r}") from None
    if not callable(names.get(function)):
        raise InputError(f"task.custom: '{source}' has no function '{function}'")
    return names[function]
