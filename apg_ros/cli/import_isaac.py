"""``apg import-isaac``: writes the policy file for an Isaac Lab export, from the ``env.yaml`` of its training run."""

import argparse
import os
from collections.abc import Sequence
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import Any

import yaml

from apg_ros.arm.robot import gen3_lite
from apg_ros.errors import InputError
from apg_ros.files.atomic import write_atomically
from apg_ros.files.document import Entry
from apg_ros.policy.policy import Policy
from apg_ros.policy_tools.isaac_environment import describe, quaternion_order, require

FINGER_JOINTS = 0, 4, 2  # that a Gen3 Lite has in Isaac Lab: with no gripper, a whole one, or one with fixed tips
# Where rsl_rl and rl_games list the groups of observations that the policy takes.
GROUP_SETTINGS = ("obs_groups.policy", "obs_groups.actor", "params.env.obs_groups.obs")
# Where rl_games, Stable-Baselines3 and skrl normalise observations. Unlike rsl_rl, they leave the export to the user.
NORMALIZER_SETTINGS = (
    *("params.config.normalize_input", "normalize_input"),
    *("agent.state_preprocessor", "agent.observation_preprocessor"),
)


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("apg import-isaac", description="Write the policy file for an Isaac Lab export.")
    parser.add_argument("environment", type=Path, metavar="ENV.yaml", help="params/env.yaml of the training run")
    parser.add_argument("model", type=Path, metavar="MODEL", help="exported/policy.onnx, or exported/policy.pt")
    parser.add_argument("--out", type=Path, required=True, metavar="POLICY.yaml")
    parser.add_argument("--format", choices=["onnx", "torchscript"], default="onnx", help="TorchScript can run code")
    parser.add_argument("--quaternion", choices=["wxyz", "xyzw"], help="the order, where ENV.yaml does not show it")
    parser.add_argument("--position-gain", type=float, default=2.0, metavar="GAIN", help="1/s; default: 2")
    options = parser.parse_args(arguments)
    keys: dict[str, Any] = {
        "format": options.format,
        "model": os.path.relpath(options.model.resolve(), options.out.resolve().parent),
    }
    environment = Entry.read(options.environment, drop_python_tags=True)  # Isaac Lab tags its tuples and slices
    quaternion = quaternion_order(environment, options.quaternion)
    keys |= _fitting(environment, quaternion, options)
    notes = [f"the goal's quaternion is given as {', '.join(quaternion)}"]
    if "resting_finger" in keys["observation"]:
        notes.append("the model observes the fingers too, and is told that they rest at their default")
    agent_file = options.environment.with_name("agent.yaml")
    if agent_file.exists():
        agent = Entry.read(agent_file, drop_python_tags=True)
        keys |= _agent_keys(agent)
        normalizers = [key for key in NORMALIZER_SETTINGS if agent.at(*key.split(".")).value]
        notes += [f"agent.yaml sets {key}, so the model itself must normalise its input" for key in normalizers]
    else:
        notes.append(f"there is no {agent_file}, so nothing is clipped")
    _load(keys, options)
    _write_new(options.out, yaml.safe_dump(keys, sort_keys=False, default_flow_style=None, width=120).encode())
    print(*notes, f"wrote {options.out}; now run: apg check-policy {options.out}", sep="\n")
    return 0


def _fitting(environment: Entry, quaternion: str, options: argparse.Namespace) -> dict[str, Any]:
    """The environment's keys, with as many finger joints as fit the model's width; with none, if no number does."""
    for fingers in FINGER_JOINTS:
        with suppress(InputError):
            keys = describe(gen3_lite(), environment, quaternion, options.position_gain, fingers)
            _load(keys, options)
            return keys
    return describe(gen3_lite(), environment, quaternion, options.position_gain)


def _load(keys: dict[str, Any], options: argparse.Namespace) -> None:
    """Raises ``InputError`` unless the model runs with these keys."""
    out = options.out.resolve()
    Policy(out, Entry(out, "", keys | {"format": options.format, "model": str(options.model.resolve())}))


def _agent_keys(agent: Entry) -> dict[str, float]:
    """The policy file's keys for what the training library does between the environment and the model."""
    for key in GROUP_SETTINGS:
        require(agent.at(*key.split(".")), ["policy"])
    wrapper = agent.at("params", "env")  # rl_games' own
    action_clip = wrapper.at("clip_actions")
    if action_clip.value not in (None, inf, 1) and agent.at("params", "config", "clip_actions").value is not False:
        action_clip.refuse(
            f"rl_games clips the model's output to ±1 and multiplies it by this {action_clip.number():g}, and nothing "
            "says whether the export does. Export it so that it does, and set params.config.clip_actions to false here"
        )
    clips = [
        ("action_clip", agent.at("clip_actions")),  # rsl_rl's
        ("action_clip", action_clip),
        ("observation_clip", wrapper.at("clip_observations")),
    ]
    return {key: entry.number(1e-6, 1e6) for key, entry in clips if entry.value not in (None, inf)}


def _write_new(file: Path, content: bytes) -> None:
    try:
        if not os.path.lexists(file):
            write_atomically(file, content)
        elif not file.is_file() or file.read_bytes() != content:
            raise InputError(f"--out: '{file}' already holds something else; remove it, or choose another name")
    except OSError as error:
        raise InputError(f"--out: '{file}' exists, and cannot be read: {error.strerror}") from None
