"""What a policy file says: how its model sees the arm, and what its outputs mean. See docs/policies.md."""

import re

import numpy as np

from apg_ros.arm.robot import RATE, TOOL_FRAME, Robot
from apg_ros.files.document import Entry
from apg_ros.policy import stand_in
from apg_ros.policy.formats import FORMATS

OBSERVATIONS = (
    *("joint_position", "joint_position_rel", "joint_velocity", "tool_position", "tool_velocity"),
    *("goal_position", "goal_position_rel", "goal_orientation_wxyz", "goal_orientation_xyzw", "last_action"),
    "resting_finger",
)
TOOL_ACTION_WIDTHS = {"tool_velocity": 3, "tool_twist": 6}
ACTIONS = ("joint_velocity", "joint_position_rel", *TOOL_ACTION_WIDTHS)
REQUIRED_KEYS = ("model", "observation", "action")
OPTIONAL_KEYS = (
    *("format", "normalizer", "topic", "rate", "joints", "default_position", "goal_link"),
    *("observation_scale", "observation_clip", "unique_quaternion", "action_scale", "action_clip", "position_gain"),
    *("repeats", "memory", "chunk", "chunk_used", "gripper_output"),
)
LONGEST_CHUNK = 1000  # actions
NO_MODEL = {"observation": ["joint_position"], "action": "joint_velocity"}  # what 'format: trajectory' stands for
GOAL_LINKS = (TOOL_FRAME, "end_effector_link")  # the second is the flange
TOPIC_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


class PolicyFile:
    """A policy file's keys, checked, with their defaults. Arrays are in the model's own order, as they are written."""

    def __init__(self, document: Entry, robot: Robot) -> None:
        joints = robot.joint_count
        if document.at("format").value == "trajectory":
            given = document.mapping(["format", "topic"])
            keys = given | Entry(document.file, "", NO_MODEL).mapping(NO_MODEL)
        else:
            keys = document.mapping(REQUIRED_KEYS, OPTIONAL_KEYS)
        self.keys = keys
        self.format = keys["format"].choice(FORMATS) if "format" in keys else "onnx"
        self.rate = keys["rate"].number(1, 1000, "Hz") if "rate" in keys else RATE
        self.observation = [entry.choice(OBSERVATIONS) for entry in keys["observation"].items(40)]
        self.action = keys["action"].choice(ACTIONS)
        self.action_width = TOOL_ACTION_WIDTHS.get(self.action, joints)
        self.sees_orientation = any(name.startswith("goal_orientation") for name in self.observation)
        self._check_together(document, keys)

        self.topic = keys["topic"].text() if "topic" in keys else ""
        self.repeats = "repeats" in keys and keys["repeats"].flag()
        self.gripper_output = "gripper_output" in keys and keys["gripper_output"].flag()
        self.output_width = self.action_width + 1 if self.gripper_output else self.action_width
        self.chunk = keys["chunk"].whole_number(1, LONGEST_CHUNK) if "chunk" in keys else 1
        self.chunk_used = keys["chunk_used"].whole_number(1, self.chunk) if "chunk_used" in keys else self.chunk
        self.joint_order = _joint_order(robot, keys["joints"]) if "joints" in keys else np.arange(joints)
        self.default_position = np.zeros(joints)
        if "default_position" in keys:
            self.default_position = keys["default_position"].angles(joints)
        self.action_scale = _scale(keys["action_scale"], self.action_width) if "action_scale" in keys else np.array(1.0)
        self.position_gain = keys["position_gain"].number(1e-6, 1000, "1/s") if "position_gain" in keys else 0.0
        self.action_clip = keys["action_clip"].number(1e-6, 1e6) if "action_clip" in keys else 0.0  # 0 for none
        scales = keys["observation_scale"].mapping([], self.observation) if "observation_scale" in keys else {}
        self.observation_scale = {name: entry.number(1e-6, 1000) for name, entry in sorted(scales.items())}
        self.observation_clip = keys["observation_clip"].number(1e-6, 1e6) if "observation_clip" in keys else 0.0
        self.unique_quaternion = "unique_quaternion" in keys and keys["unique_quaternion"].flag()
        self.aims_flange = "goal_link" in keys and keys["goal_link"].choice(GOAL_LINKS) != TOOL_FRAME

    def _check_together(self, document: Entry, keys: dict[str, Entry]) -> None:
        """Refuse a key that others need and is missing, or that others leave without a meaning."""
        if not self.observation:
            keys["observation"].expected("a list of what the model takes")
        targets = self.action == "joint_position_rel"
        on_topic = self.format == "topic"
        if "topic" in keys and not TOPIC_NAME.fullmatch(keys["topic"].text()):
            keys["topic"].expected("the name of a ROS topic")
        if self.format == "trajectory":
            return
        needed = []
        if targets or "joint_position_rel" in self.observation:
            needed.append("default_position")
        if targets:
            needed += ["action_scale", "position_gain"]
        if on_topic:
            needed.append("topic")
        document.mapping(needed, REQUIRED_KEYS + OPTIONAL_KEYS)
        for key, meant, condition in (
            ("unique_quaternion", self.sees_orientation, "observation: [..., goal_orientation_wxyz or _xyzw]"),
            ("position_gain", targets, "action: joint_position_rel"),
            ("normalizer", self.format == "stable_baselines3", "format: stable_baselines3"),
            ("memory", self.format in ("onnx", "torch_export"), "format: onnx or torch_export"),
            ("chunk_used", "chunk" in keys, "chunk"),
            ("topic", on_topic, "format: topic"),
        ):
            if key in keys and not meant:
                keys[key].refuse(f"only has a meaning with '{condition}'; remove it")
        if on_topic:
            document.mapping([*REQUIRED_KEYS, "format", "topic"])  # the rest would change the stand-in, not the node
            if self.observation != stand_in.OBSERVATION or self.action != "joint_velocity":
                document.refuse("with 'format: topic', leave 'observation' and 'action' as 'apg fit-policy' wrote them")


def _scale(entry: Entry, width: int) -> np.ndarray:
    """One number, or one for each output. A negative one is for a joint that the model turns the other way."""
    if not isinstance(entry.value, list):
        return np.array(entry.number(1e-6, 1000))
    scale = entry.numbers(width)
    if not ((np.abs(scale) >= 1e-6) & (np.abs(scale) <= 1000)).all():
        entry.expected("numbers from 1e-06 to 1000 in size")
    return scale


def _joint_order(robot: Robot, entry: Entry) -> np.ndarray:
    """For each of the model's joints, its index on the arm."""
    joints = robot.joints
    if not isinstance(entry.value, list) or sorted(map(str, entry.value)) != sorted(joints):
        entry.expected(f"the arm's {len(joints)} joints, {', '.join(joints)}, in the model's order")
    return np.array([joints.index(name) for name in entry.value])
