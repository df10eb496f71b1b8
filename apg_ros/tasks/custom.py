"""A user's own cost, which torch differentiates. See docs/tasks.md."""

import runpy
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module

import numpy as np
import torch

from apg_ros.errors import InputError
from apg_ros.resources import user_path
from apg_ros.settings import TaskSettings
from apg_ros.tasks.costs import Arm, Evaluated


def custom(settings: TaskSettings, arm: Arm[np.ndarray]) -> Evaluated:
    """A ``Cost``. Raises ``InputError``, naming the user's function, if it fails, is not finite or has no gradient."""
    name = settings.custom
    cost = _load(name)
    leaves = {
        key: torch.tensor(part, dtype=torch.float32, requires_grad=key != "goal") for key, part in vars(arm).items()
    }
    try:
        values = cost(Arm(**leaves))
        if not isinstance(values, torch.Tensor) or not values.requires_grad:
            raise InputError("has no gradient; compute it from its argument with torch operations alone")
        if values.shape != arm.command.shape[:1]:
            raise InputError(f"must give one number for each of the {len(arm.command)} rows, not {tuple(values.shape)}")
        values.sum().backward()
    except Exception as error:  # the user's code can fail in any way
        problem = error if isinstance(error, InputError) else f"failed: {error!r}"
        raise InputError(f"the cost '{name}' {problem}") from None
    if not values.isfinite().all():
        raise InputError(f"the cost '{name}' gave NaN or infinity")
    slopes = {key: leaf.grad.numpy() for key, leaf in leaves.items() if leaf.grad is not None}
    if not all(np.isfinite(slope).all() for slope in slopes.values()):
        raise InputError(
            f"the cost '{name}' has a NaN gradient; a root of zero is the usual cause, so add 1e-9 under it"
        )
    return values.detach().numpy(), slopes


@lru_cache(maxsize=1)
def _load(path: str) -> Callable[[Arm[torch.Tensor]], torch.Tensor]:
    source, _, function = path.rpartition(":")
    try:
        names = runpy.run_path(str(user_path(source))) if source.endswith(".py") else vars(import_module(source))
    except Exception as error:  # the user's code can fail in any way
        raise InputError(f"task.custom: cannot load '{path}': {error!r}") from None
    if not callable(names.get(function)):
        raise InputError(f"task.custom: '{source}' has no function '{function}'")
    return names[function]
