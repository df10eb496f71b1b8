"""Saves and loads an adapter, with its model of the arm and the identity of its policy. See docs/files.md."""

import json
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from apg_ros.arm.model import parse_fit
from apg_ros.errors import InputError
from apg_ros.files.atomic import write_atomically
from apg_ros.files.policy import Policy
from apg_ros.learning.fit import Fit
from apg_ros.learning.network import Network
from apg_ros.reach.adapter import Adapter, Detour

FILE_NAME = "adapter.safetensors"
FORMAT, VERSION = "apg_ros.adapter", "1"
# A detour's tensors, in the order of its goal, its duration, its network's scaling, and its network's weights.
SHAPES = {
    "goal": (3,),
    "duration": (),
    "centre": (24,),
    "scale": (24,),
    "first": (24, 64),
    "first_bias": (64,),
    "second": (64, 64),
    "second_bias": (64,),
    "last": (64, 6),
    "last_bias": (6,),
    "linear": (24, 6),
}


def save_adapter(folder: Path, adapter: Adapter, fit: Fit, policy: Policy) -> Path:
    tensors = {
        f"{index}.{name}": tensor
        for index, detour in enumerate(adapter)
        for name, tensor in zip(SHAPES, _tensors(detour), strict=True)
    }
    metadata = {
        "format": FORMAT,
        "version": VERSION,
        "policy_identity": policy.identity,
        "policy_name": policy.file.name,
        "tasks": json.dumps([detour.tasks for detour in adapter]),
        "model": fit.to_json(),
    }
    if (folder / FILE_NAME).is_file():
        write_atomically(folder / f"previous_{FILE_NAME}", (folder / FILE_NAME).read_bytes())
    write_atomically(folder / FILE_NAME, save(tensors, metadata))
    return folder / FILE_NAME


def load_adapter(folder: Path, policy: Policy) -> tuple[Adapter, Fit]:
    file = folder / FILE_NAME
    if not file.is_file():
        raise InputError(f"adapter: there is no {FILE_NAME} in '{folder}'; give the folder that 'apg adapt' wrote")
    try:
        with safe_open(file, "numpy") as stored:
            metadata = stored.metadata() or {}
            _check(file, metadata, policy)
            adapter = tuple(
                _detour({name: stored.get_tensor(f"{index}.{name}") for name in SHAPES}, str(tasks))
                for index, tasks in enumerate(json.loads(metadata["tasks"]))
            )
            return adapter, parse_fit(metadata["model"], f"{file}: model")
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file}: damaged, or not an adapter ({error}); restore it or adapt again") from None


def _check(file: Path, metadata: dict[str, str], policy: Policy) -> None:
    if metadata.get("format") != FORMAT:
        raise ValueError(f"its format is not {FORMAT}")
    if metadata["version"] != VERSION:
        raise InputError(
            f"{file}: version: is '{metadata['version']}', and this release reads {VERSION}; upgrade apg_ros"
        )
    if metadata["policy_identity"] != policy.identity:
        raise InputError(
            f"{file}: policy_identity: it was learned around another policy, then called '{metadata['policy_name']}', "
            f"not around '{policy.file}'; give that policy, or adapt this one"
        )


def _tensors(detour: Detour) -> list[np.ndarray]:
    return [detour.goal, np.array(detour.duration), detour.actor.centre, detour.actor.scale, *detour.actor.weights]


def _detour(tensors: dict[str, np.ndarray], tasks: str) -> Detour:
    for name, tensor in tensors.items():
        if tensor.shape != SHAPES[name] or not np.isfinite(tensor).all():
            raise ValueError(f"'{name}' must be finite numbers of the shape {SHAPES[name]}")
    goal, duration, centre, scale, *weights = tensors.values()
    return Detour(goal, Network(centre, scale, weights), float(duration), tasks)
