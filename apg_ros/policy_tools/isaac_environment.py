"""Turns the ``env.yaml`` of an Isaac Lab run into the keys of a policy file.

In the terms that decide what the policy sees and does, each key is used, or known to be harmless, or must be unset.
So a setting that a later Isaac Lab adds is refused, and not dropped.
"""

import re
from collections.abc import Collection
from typing import Any

from apg_ros.arm.robot import Robot
from apg_ros.files.document import Entry
from apg_ros.policy.policy_file import GOAL_LINKS

TERMS = {
    "joint_pos": ["joint_position"],
    "joint_pos_rel": ["joint_position_rel"],
    "joint_vel": ["joint_velocity"],
    "joint_vel_rel": ["joint_velocity"],
    "generated_commands": ["goal_position", "goal_orientation_{}"],
    "last_action": ["last_action"],
}
STEPS = "RelativeJointPositionAction"  # a step each period, which is a velocity
ACTIONS = {
    "JointPositionAction": "joint_position_rel",
    "JointVelocityAction": "joint_velocity",
    STEPS: "joint_velocity",
}
OWN_MODULE = re.compile(r"(isaaclab|isaaclab_experimental|omni\.isaac\.\w+)\.envs\.mdp\b")
GROUP_KEYS = ("concatenate_terms", "concatenate_dim", "enable_corruption", "flatten_history_dim", "history_order")
TERM_KEYS = ("func", "params", "scale", "noise", "flatten_history_dim", "delay_max_lag", "delay_hold_prob")
PARAMETER_KEYS = ("asset_cfg", "command_name", "action_name")
ACTION_KEYS = (
    *("class_type", "asset_name", "joint_names", "preserve_order", "scale", "offset", "use_default_offset"),
    "use_zero_offset",
    *("chunk_length", "debug_vis", "controller_owned_write_methods"),
)
COMMAND_KEYS = (
    *("class_type", "asset_name", "body_name", "make_quat_unique", "ranges", "resampling_time_range"),
    *("debug_vis", "goal_pose_visualizer_cfg", "current_pose_visualizer_cfg", "cmd_kind", "cmd_reference"),
    *("element_names", "position_success_threshold", "orientation_success_threshold"),
)


def quaternion_order(environment: Entry, stated: str | None) -> str:
    """``wxyz`` or ``xyzw``. Isaac Lab 3 moved w to the end, and put ``sim.physics`` in the place of ``sim.physx``."""
    simulation = environment.at("sim")
    rotation = environment.at("scene", "robot", "init_state", "rot")
    if isinstance(simulation.value, dict) and "physics" in simulation.value:
        if stated == "wxyz":
            simulation.at("physics").refuse("is a key of Isaac Lab 3, which puts w last; leave out --quaternion wxyz")
        return "xyzw"
    if not stated and rotation.value == [0, 0, 0, 1]:
        rotation.refuse("is an upright robot with w last, or a turned one with w first; give --quaternion xyzw or wxyz")
    return stated or "wxyz"


def describe(
    robot: Robot, environment: Entry, quaternion: str, position_gain: float, fingers: int = 0
) -> dict[str, Any]:
    """The policy file's keys, but for the model. Whatever a policy file cannot say is refused, not dropped.

    ``fingers`` is the number of the gripper's joints, which only the robot's own asset tells.
    """
    asset = environment.at("scene", "robot")
    rest = _by_joint(robot, asset.at("init_state", "joint_pos"), 0.0)
    _check_asset(robot, asset)
    action = _only(environment.at("actions"))
    action_class = _function(action, "class_type", ACTIONS)
    kind = ACTIONS[action_class]
    joints = _joints(robot, action)
    _unset_but(action, ACTION_KEYS)
    require(action.at("chunk_length"), 1)
    require(action.at("asset_name"), "robot")
    offsets = _by_joint(robot, action.at("offset"), 0.0)
    if _is_on(action.at("use_default_offset")):
        offsets = rest if kind == "joint_position_rel" else dict.fromkeys(joints, 0.0)
    if _is_on(action.at("use_zero_offset")):
        offsets = dict.fromkeys(joints, 0.0)
    observation, scales = _observation(robot, environment.at("observations", "policy"), joints, quaternion, fingers)
    if kind == "joint_velocity":
        second_offset = any(offsets.values())
    else:
        second_offset = "joint_position_rel" in observation and offsets != rest
    if second_offset:
        action.at("offset").refuse("a policy file has one offset, the default pose, for observations and targets")
    command = _only(environment.at("commands"))
    _function(command, "class_type", ["UniformPoseCommand"])
    _unset_but(command, COMMAND_KEYS)
    require(command.at("asset_name"), "robot")
    period = environment.at("sim", "dt").number(1e-6, 1, "s") * environment.at("decimation").number(1, 1000)
    default = offsets if kind == "joint_position_rel" else rest
    scale = _by_joint(robot, action.at("scale"), 1.0)
    if action_class == STEPS:
        scale = {joint: round(step / period, 6) for joint, step in scale.items()}
    keys = {
        "rate": round(1 / period, 6),
        "joints": joints,
        "default_position": [default[joint] for joint in joints],
        "observation": observation,
        "observation_scale": scales,
        "unique_quaternion": _is_on(command.at("make_quat_unique")),
        "goal_link": command.at("body_name").choice(GOAL_LINKS),
        "action": kind,
        "action_scale": [scale[joint] for joint in joints] if len(set(scale.values())) > 1 else scale[joints[0]],
        "position_gain": position_gain if kind == "joint_position_rel" else None,
    }
    return {key: value for key, value in keys.items() if value not in (None, {}) and value is not False}


def require(entry: Entry, value: object) -> None:
    """Refuse a setting that is there, and is not ``value``."""
    if entry.value not in (None, value):
        entry.expected(f"{value!r}, since a policy file cannot say anything else")


def _check_asset(robot: Robot, asset: Entry) -> None:
    require(asset.at("spawn", "scale"), [1, 1, 1])
    speeds = asset.at("init_state", "joint_vel")
    ordering = asset.at("joint_ordering")
    if speeds.value is not None and any(_by_joint(robot, speeds, 0.0).values()):
        speeds.expected("zero, since a policy file has no default velocity")
    # The name of a convention may stand here too, and all of them list a serial arm's joints alike.
    own = list(robot.joints)
    if isinstance(ordering.value, list) and ordering.value[: len(own)] != own:
        ordering.expected(f"unset, or begin with {own[0]} to {own[-1]} in order")


def _observation(
    robot: Robot, group: Entry, joints: list[str], quaternion: str, fingers: int
) -> tuple[list[str], dict[str, float]]:
    observation: list[str] = []
    scales: dict[str, float] = {}
    terms = _terms(group)
    _unset_but(group, [*GROUP_KEYS, *terms])
    require(group.at("concatenate_terms"), True)
    for term in terms.values():
        function = _function(term, "func", TERMS)
        _unset_but(term, TERM_KEYS)
        _unset_but(term.at("params"), PARAMETER_KEYS)
        if _is_on(group.at("enable_corruption")):
            _check_unbiased(term.at("noise"))
        if function.startswith("joint"):
            _check_observed_joints(robot, term, joints)
        scale = 1.0 if term.at("scale").value is None else term.at("scale").number()
        for name in (name.format(quaternion) for name in TERMS[function]):
            if scales.setdefault(name, scale) != scale:
                term.at("scale").refuse(f"differs from an earlier term's, and a policy file has one scale for {name}")
            observation.append(name)
        if function.startswith("joint") and not term.at("params", "asset_cfg", "joint_names").value:
            if function == "joint_pos" and fingers:
                term.refuse(
                    "observes the fingers' own angles, and a policy file only has them at rest; use joint_pos_rel"
                )
            observation += ["resting_finger"] * fingers
    return observation, {name: scale for name, scale in scales.items() if scale != 1}


def _check_observed_joints(robot: Robot, term: Entry, joints: list[str]) -> None:
    asset = term.at("params", "asset_cfg")
    require(asset.at("name"), "robot")
    if _joints(robot, asset) != joints:
        term.refuse("has the joints in another order than the action, and a policy file has one order for both")
    if asset.at("joint_ids").value != [None, None, None]:  # Python's slice of everything
        require(asset.at("joint_ids"), [robot.joints.index(joint) for joint in joints])


def _check_unbiased(noise: Entry) -> None:
    """Noise may be left out only if the true value is among those that the policy saw."""
    if noise.value is None:
        return
    if noise.at("noise_cfg").value:  # a noise model, made of plain noises
        _check_unbiased(noise.at("noise_cfg"))
        _check_unbiased(noise.at("bias_noise_cfg"))
        return
    neutral = 1 if noise.at("operation").value == "scale" else 0
    ends = [noise.at(key).number() for key in ("n_min", "n_max", "mean", "bias") if noise.at(key).value is not None]
    if noise.at("operation").value == "abs" or not ends or not min(ends) <= neutral <= max(ends):
        noise.refuse("shifts or replaces what the policy sees, and a policy file cannot say that")


def _terms(entry: Entry) -> dict[str, Entry]:
    if not isinstance(entry.value, dict):
        entry.expected("a mapping, as in the env.yaml of a manager-based Isaac Lab task")
    return {name: entry.at(name) for name, term in entry.value.items() if isinstance(term, dict)}


def _only(entry: Entry) -> Entry:
    if len(terms := list(_terms(entry).values())) != 1:
        entry.refuse(f"has {len(terms)} terms, and a reach policy has one")
    return terms[0]


def _function(term: Entry, key: str, known: Collection[str]) -> str:
    """The name in ``module:name``."""
    entry = term.at(key)
    module, _, name = entry.text().rpartition(":")
    if name not in known:  # Isaac Lab wrote it, so it is no typo, and a like name would mean something else
        entry.refuse(f"unknown value '{name}'; only {', '.join(known)} can be imported")
    if not OWN_MODULE.match(module):
        entry.refuse(f"'{entry.value}' is not Isaac Lab's own {name}, so there is no telling what it does")
    return name


def _unset_but(term: Entry, understood: Collection[str]) -> None:
    for key, value in term.value.items() if isinstance(term.value, dict) else ():
        if value and key not in understood:
            term.at(key).expected("unset, since a policy file cannot say it")


def _is_on(entry: Entry) -> bool:
    return entry.value is not None and entry.flag()


def _matching(robot: Robot, entry: Entry, pattern: object) -> list[str]:
    """The arm's joints that one of Isaac Lab's patterns names. A name from another robot is refused."""
    joints = robot.joints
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


def _joints(robot: Robot, term: Entry) -> list[str]:
    """The joints that a term picks, in its order."""
    entry = term.at("joint_names")
    own = list(robot.joints)
    patterns = entry.value if isinstance(entry.value, list) else [entry.value or ".*"]
    picked = [joint for pattern in patterns for joint in _matching(robot, entry, pattern)]
    if sorted(picked) != own:
        entry.expected("each of the arm's six joints once")
    return picked if _is_on(term.at("preserve_order")) else own


def _by_joint(robot: Robot, entry: Entry, otherwise: float) -> dict[str, float]:
    """From one number for all, or a number for each pattern."""
    values = dict.fromkeys(robot.joints, otherwise)
    if not isinstance(entry.value, dict):
        return dict.fromkeys(values, entry.number())
    for pattern in entry.value:
        values |= dict.fromkeys(_matching(robot, entry, pattern), entry.at(pattern).number())
    return values
