"""``apg import-isaac``: writes the policy file for an Isaac Lab export, from the ``env.yaml`` of its training run."""

import argparse
import os
import re
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from apg_ros.arm.robot import gen3_lite
from apg_ros.errors import InputError
from apg_ros.files.atomic import write_atomically
from apg_ros.files.document import Entry
from apg_ros.files.policy import GOAL_LINKS, Policy

TERMS = {
    "joint_pos": ["joint_position"],
    "joint_pos_rel": ["joint_position_rel"],
    "joint_vel": ["joint_velocity"],
    "joint_vel_rel": ["joint_velocity"],
    "generated_commands": ["goal_position", "goal_orientation_{}"],
    "last_action": ["last_action"],
}
ACTIONS = {"JointPositionAction": "joint_position_rel", "JointVelocityAction": "joint_velocity"}


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("apg import-isaac", description="Write the policy file for an Isaac Lab export.")
    parser.add_argument("environment", type=Path, metavar="ENV.yaml", help="params/env.yaml of the training run")
    parser.add_argument("model", type=Path, metavar="MODEL", help="exported/policy.onnx, or exported/policy.pt")
    parser.add_argument("--out", type=Path, required=True, metavar="POLICY.yaml")
    parser.add_argument("--format", choices=["onnx", "torchscript"], default="onnx", help="TorchScript can run code")
    parser.add_argument("--quaternion", choices=["wxyz", "xyzw"], default="wxyz", help="the order in that Isaac Lab")
    parser.add_argument("--position-gain", type=float, default=2.0, metavar="GAIN", help="1/s; default: 2")
    options = parser.parse_args(arguments)
    keys = {"format": options.format, "model": os.path.relpath(options.model.resolve(), options.out.resolve().parent)}
    read = partial(Entry.read, drop_python_tags=True)  # Isaac Lab tags its tuples and slices
    described = keys | describe(read(options.environment), options.quaternion, options.position_gain)
    agent = options.environment.with_name("agent.yaml")
    if agent.is_file() and (clip := read(agent).at("clip_actions")).value is not None:
        described["action_clip"] = clip.number()
    content = yaml.safe_dump(described, sort_keys=False, default_flow_style=None, width=120).encode()
    if options.out.is_file() and options.out.read_bytes() != content:
        raise InputError(f"--out: '{options.out}' already holds something else; remove it, or choose another name")
    Policy(options.out.resolve(), Entry(options.out.resolve(), "", described | {"model": str(options.model.resolve())}))
    write_atomically(options.out, content)
    print(f"wrote {options.out}; now run: apg check-policy {options.out}")
    return 0


def describe(environment: Entry, quaternion: str, position_gain: float) -> dict[str, Any]:
    """The policy file's keys, but for the model. Whatever a policy file cannot say is refused, not dropped."""
    rest = _by_joint(environment.at("scene", "robot", "init_state", "joint_pos"), 0.0)
    action = _only(environment.at("actions"))
    kind, joints = ACTIONS[_function(action, "class_type", ACTIONS)], _joints(action)
    _unset(action, "clip")
    offsets = _by_joint(action.at("offset"), 0.0)
    if action.at("use_default_offset").value:
        offsets = rest if kind == "joint_position_rel" else dict.fromkeys(joints, 0.0)
    observation, scales = _observation(environment.at("observations", "policy"), joints, quaternion)
    if any(offsets.values()) if kind == "joint_velocity" else "joint_position_rel" in observation and offsets != rest:
        action.at("offset").refuse("a policy file has one offset, the default pose, for observations and targets")
    command = _only(environment.at("commands"))
    _function(command, "class_type", ["UniformPoseCommand"])
    period = environment.at("sim", "dt").number(1e-6, 1, "s") * environment.at("decimation").number(1, 1000)
    default, scale = offsets if kind == "joint_position_rel" else rest, _by_joint(action.at("scale"), 1.0)
    keys = {
        "rate": round(1 / period, 6),
        "joints": joints,
        "default_position": [default[joint] for joint in joints],
        "observation": observation,
        "observation_scale": scales,
        "goal_link": command.at("body_name").choice(GOAL_LINKS),
        "action": kind,
        "action_scale": [scale[joint] for joint in joints] if len(set(scale.values())) > 1 else scale[joints[0]],
        "position_gain": position_gain if kind == "joint_position_rel" else None,
    }
    return {key: value for key, value in keys.items() if value not in (None, {})}


def _observation(group: Entry, joints: list[str], quaternion: str) -> tuple[list[str], dict[str, float]]:
    observation: list[str] = []
    scales: dict[str, float] = {}
    _unset(group, "history_length")
    for term in _terms(group):
        function = _function(term, "func", TERMS)
        names = [name.format(quaternion) for name in TERMS[function]]
        _unset(term, "history_length", "clip", "modifiers")
        if function.startswith("joint") and _joints(term.at("params", "asset_cfg")) != joints:
            term.refuse("has the joints in another order than the action, and a policy file has one order for both")
        if (scale := term.at("scale")).value is not None:
            scales |= dict.fromkeys(names, scale.number())
        observation += names
    return observation, scales


def _terms(entry: Entry) -> list[Entry]:
    if not isinstance(entry.value, dict):
        entry.expected("a mapping, as in the env.yaml of a manager-based Isaac Lab task")
    return [entry.at(name) for name, term in entry.value.items() if isinstance(term, dict)]


def _only(entry: Entry) -> Entry:
    if len(terms := _terms(entry)) != 1:
        entry.refuse(f"has {len(terms)} terms, and a reach policy has one")
    return terms[0]


def _function(term: Entry, key: str, known: Collection[str]) -> str:
    """The name after the colon in ``module:name``."""
    entry = term.at(key)
    return Entry(entry.file, entry.key, str(entry.value).rpartition(":")[2]).choice(known)


def _unset(term: Entry, *keys: str) -> None:
    for key in keys:
        if term.at(key).value:
            term.at(key).expected("unset, since a policy file cannot say it")


def _matching(entry: Entry, pattern: object) -> list[str]:
    """The arm's joints that one of Isaac Lab's patterns names. A name from another robot is refused."""
    joints = gen3_lite().joints
    try:
        matched = [joint for joint in joints if re.fullmatch(str(pattern), joint)]
    except re.error:
        matched = []
    if not matched and "finger" not in str(pattern):
        entry.refuse(
            f"'{pattern}' is not one of the Gen3 Lite's six joints, {joints[0]} to {joints[-1]}. "
            "A policy for another arm, such as the seven-joint Gen3, cannot drive this one; train on the Lite"
        )
    return matched


def _joints(term: Entry) -> list[str]:
    """The joints that a term picks, in its order."""
    entry, own = term.at("joint_names"), list(gen3_lite().joints)
    patterns = entry.value if isinstance(entry.value, list) else [entry.value or ".*"]
    picked = [joint for pattern in patterns for joint in _matching(entry, pattern)]
    if sorted(picked) != own:
        entry.expected("each of the arm's six joints once")
    return picked if term.at("preserve_order").value else own


def _by_joint(entry: Entry, otherwise: float) -> dict[str, float]:
    """From one number for all, or a number for each pattern."""
    values = dict.fromkeys(gen3_lite().joints, otherwise)
    if not isinstance(entry.value, dict):
        return dict.fromkeys(values, entry.number())
    for pattern in entry.value:
        values |= dict.fromkeys(_matching(entry, pattern), entry.at(pattern).number())
    return values
