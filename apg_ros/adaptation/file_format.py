"""The bytes of an adapter file: its detours, its model of the arm, and which policy it is for. See docs/files.md."""

import hashlib
import json
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from apg_ros.adaptation.detours import Detour, Detours
from apg_ros.dynamics.model import parse_fit
from apg_ros.errors import InputError
from apg_ros.learning.fit import Fit
from apg_ros.learning.network import TENSOR_NAMES, Network
from apg_ros.policy.policy import Policy
from apg_ros.reach.joint_path import JointPath
from apg_ros.reach.nominal import Offset

FORMAT = "apg_ros.adapter"
VERSION = "2"
BLANK_CHECKSUM = "0" * 64  # stands in the checksum's place while the file is summed
WIDTH = 64  # of the hidden layers


def encode(detours: Detours, fit: Fit, policy: Policy) -> bytes:
    tensors = {
        f"{index}.{name}": tensor for index, detour in enumerate(detours) for name, tensor in _tensors(detour).items()
    }
    metadata = {
        "format": FORMAT,
        "version": VERSION,
        "checksum": BLANK_CHECKSUM,
        "policy_identity": policy.identity,
        "policy_fingerprint": json.dumps(policy.fingerprint),
        "policy_name": policy.file.name,
        "tasks": json.dumps([detour.tasks for detour in detours]),
        "model": fit.to_json(),
    }
    content = save(tensors, metadata)
    return _swap_checksum(content, BLANK_CHECKSUM, hashlib.sha256(content).hexdigest())


def decode(content: bytes, file: Path, policy: Policy) -> tuple[Detours, Fit]:
    """Raises ``InputError``, which names ``file``, if it is damaged, newer than this release, or another policy's."""
    try:
        tensors = load(content)
        metadata = _metadata(content)
        _check_whole(content, file, metadata)
        _check_policy(file, metadata, policy)
        detours = tuple(
            _detour(tensors, index, str(tasks), policy.robot.joint_count)
            for index, tasks in enumerate(json.loads(metadata["tasks"]))
        )
        return detours, parse_fit(policy.robot, metadata["model"], f"{file}: model")
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{file}: damaged, or not an adapter ({error}); restore it, or move it away and adapt again"
        ) from None


def contents(detour: Detour) -> tuple[str | bytes, ...]:
    """All that is stored of a detour. It is equal for a detour and for its copy from a file."""
    return detour.tasks, *(tensor.tobytes() for tensor in _tensors(detour).values())


def _metadata(content: bytes) -> dict[str, str]:
    """From the JSON header, which follows its own length. The library only gives it for a file on disk."""
    length = int.from_bytes(content[:8], "little")
    return json.loads(content[8 : 8 + length]).get("__metadata__") or {}


def _swap_checksum(content: bytes, old: str, new: str) -> bytes:
    return content.replace(f'"checksum":"{old}"'.encode(), f'"checksum":"{new}"'.encode(), 1)


def _check_whole(content: bytes, file: Path, metadata: dict[str, str]) -> None:
    if metadata.get("format") != FORMAT:
        raise ValueError(f"its format is not {FORMAT}")
    if metadata["version"] not in ("1", VERSION):
        raise InputError(
            f"{file}: version: is '{metadata['version']}', and this release reads 1 and {VERSION}; "
            "upgrade apg_ros. If no later release wrote it, it is damaged"
        )
    # Version 1 has no checksum. A later file passes for one only if both its version and that key are damaged.
    if metadata["version"] != "1" or "checksum" in metadata:
        summed = _swap_checksum(content, metadata["checksum"], BLANK_CHECKSUM)
        if hashlib.sha256(summed).hexdigest() != metadata["checksum"]:
            raise ValueError("its checksum does not match its contents")


def _check_policy(file: Path, metadata: dict[str, str], policy: Policy) -> None:
    is_first_version = metadata["version"] == "1"
    if metadata["policy_identity"] != (policy.identity_without_external_data if is_first_version else policy.identity):
        raise InputError(
            f"{file}: policy_identity: it was learned around another policy, then called '{metadata['policy_name']}', "
            f"not around '{policy.file}' as that is now; give that policy, or use another folder for this one"
        )
    if not is_first_version and not policy.answers_like(json.loads(metadata["policy_fingerprint"])):
        raise InputError(
            f"{file}: policy_fingerprint: it was learned around another policy: '{policy.file}' now gives other "
            "answers, so something that its model loads or imports has changed; restore that, or use another folder"
        )


def _tensors(detour: Detour) -> dict[str, np.ndarray]:
    actor = detour.actor
    tensors = {"goal": detour.goal, "duration": np.array(detour.duration, float)}
    if isinstance(actor, JointPath):
        return tensors | {"poses": np.ascontiguousarray(actor.poses), "speeds": actor.speeds}
    if isinstance(actor, Offset):
        return tensors | {
            f"offset_{name}": each for name, each in zip(TENSOR_NAMES, actor.network.tensors, strict=True)
        }
    return tensors | dict(zip(TENSOR_NAMES, actor.tensors, strict=True))


def _detour(tensors: dict[str, np.ndarray], index: int, tasks: str, joints: int) -> Detour:
    def checked(name: str, shape: tuple[int, ...]) -> np.ndarray:
        tensor = tensors[f"{index}.{name}"]
        if tensor.shape != shape or not np.isfinite(tensor).all():
            raise ValueError(f"'{name}' must be finite numbers of the shape {shape}")
        return tensor

    goal = checked("goal", (3,))
    duration = float(checked("duration", ()))
    if f"{index}.speeds" in tensors:
        samples = max(tensors[f"{index}.speeds"].size, 2)
        return Detour(
            goal, JointPath(checked("poses", (samples, joints)), checked("speeds", (samples,))), duration, tasks
        )
    prefix = "offset_" if f"{index}.offset_centre" in tensors else ""
    inputs = 6 * joints + 1 if prefix else 4 * joints
    layers = (inputs, WIDTH), (WIDTH,), (WIDTH, WIDTH), (WIDTH,), (WIDTH, joints), (joints,), (inputs, joints)
    centre, scale, *weights = map(checked, [prefix + name for name in TENSOR_NAMES], [(inputs,), (inputs,), *layers])
    network = Network(centre, scale, weights)
    return Detour(goal, Offset(network) if prefix else network, duration, tasks)
