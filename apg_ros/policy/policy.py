"""Policy files, and the black box that each one names. The model is only ever run, never opened."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from apg_ros.arm.robot import RATE, TOOL_FRAME, Robot, gen3_lite
from apg_ros.arm.rotations import rotation_from_quaternion
from apg_ros.arm.twist import joint_velocities, tool_motion, tool_velocities
from apg_ros.files.document import Entry
from apg_ros.policy import stand_in
from apg_ros.policy.black_box import BlackBox, same_answers
from apg_ros.policy.formats import FORMATS

OBSERVATIONS = (
    *("joint_position", "joint_position_rel", "joint_velocity", "tool_position", "tool_velocity"),
    *("goal_position", "goal_position_rel", "goal_orientation_wxyz", "goal_orientation_xyzw", "last_action"),
)
TOOL_ACTION_WIDTHS = {"tool_velocity": 3, "tool_twist": 6}
ACTIONS = ("joint_velocity", "joint_position_rel", *TOOL_ACTION_WIDTHS)
REQUIRED_KEYS = ("model", "observation", "action")
OPTIONAL_KEYS = (
    *("format", "normalizer", "topic", "rate", "joints", "default_position", "goal_link"),
    *("observation_scale", "observation_clip", "unique_quaternion", "action_scale", "action_clip", "position_gain"),
)
GOAL_LINKS = (TOOL_FRAME, "end_effector_link")  # the second is the flange
TOPIC_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


@dataclass(frozen=True, eq=False)
class Goal:
    """What the policy is told."""

    position: np.ndarray  # (3,) m: where tool_frame should end, in base_link
    orientation: np.ndarray  # (4,) w, x, y, z; only some policies look at it


class Policy:
    """A black-box reach policy, seen in the arm's own joint order and in rad/s. Arrays have a row for each arm."""

    def __init__(self, file: Path, document: Entry | None = None, robot: Robot | None = None) -> None:
        """``document`` stands in for what the file says. ``robot`` is the one that it drives: the Gen3 Lite."""
        self.robot = robot = robot or gen3_lite()
        joints = robot.joint_count
        document = document or Entry.read(file)
        keys = document.mapping(REQUIRED_KEYS, OPTIONAL_KEYS)
        self.file = file
        self.format = keys["format"].choice(FORMATS) if "format" in keys else "onnx"
        self.rate = keys["rate"].number(1, 1000, "Hz") if "rate" in keys else RATE
        self.observation = [entry.choice(OBSERVATIONS) for entry in keys["observation"].items(20)]
        self.action = keys["action"].choice(ACTIONS)
        self.action_width = TOOL_ACTION_WIDTHS.get(self.action, joints)
        self.has_memory = "last_action" in self.observation
        self._check_together(document, keys)
        self.topic = keys["topic"].text() if "topic" in keys else ""
        self.heard: np.ndarray | None = None  # the latest on that topic, rad/s, in the one process that listens to it

        self._to_model = _joint_order(robot, keys["joints"]) if "joints" in keys else np.arange(joints)
        to_arm = np.argsort(self._to_model)
        self._action_to_arm = to_arm if self.action.startswith("joint") else np.arange(self.action_width)
        self._action_to_model = np.argsort(self._action_to_arm)
        default = keys["default_position"].angles(joints) if "default_position" in keys else np.zeros(joints)
        self._default = default[to_arm]
        scale = _scale(keys["action_scale"], self.action_width) if "action_scale" in keys else np.array(1.0)
        self._scale = scale[self._action_to_arm] if scale.ndim else scale
        self._gain = keys["position_gain"].number(1e-6, 1000, "1/s") if "position_gain" in keys else 0.0
        self._clip = keys["action_clip"].number(1e-6, 1e6) if "action_clip" in keys else 0.0
        scales = keys["observation_scale"].mapping([], self.observation) if "observation_scale" in keys else {}
        self._observation_scale = {name: entry.number(1e-6, 1000) for name, entry in sorted(scales.items())}
        self._observation_clip = keys["observation_clip"].number(1e-6, 1e6) if "observation_clip" in keys else 0.0
        self._unique_quaternion = "unique_quaternion" in keys and keys["unique_quaternion"].flag()
        self._aims_flange = "goal_link" in keys and keys["goal_link"].choice(GOAL_LINKS) != TOOL_FRAME

        goal, rest = Goal(np.array([0.4, 0.0, 0.3]), np.array([0.0, 1.0, 0.0, 0.0])), np.zeros((2, joints))
        position, velocity, last_action = np.random.default_rng(0).uniform(-1, 1, (3, 8, joints))
        samples = self._observe(position, velocity / 2, goal, last_action)
        self._model = BlackBox(keys, self.format, samples, self.action_width)
        self.batched = self._model.batched  # else the model is called once for each arm
        # What the policy does, however its file is named or laid out.
        meaning = [self.observation, self._to_model.tolist(), default.tolist(), scale.tolist(), self._gain, self.rate]
        by_tool = self.action.startswith("tool") and self.action
        meaning += filter(None, [by_tool, self._clip, self._observation_scale, self._aims_flange])
        later_keys = {"observation_clip": self._observation_clip, "unique_quaternion": self._unique_quaternion}
        meaning += [[key, value] for key, value in later_keys.items() if value]  # so that stored identities hold
        described = self._model.digest + json.dumps(meaning)
        self.identity = hashlib.sha256((described + self._model.external_digest).encode()).hexdigest()
        self.identity_without_external_data = hashlib.sha256(described.encode()).hexdigest()  # in version 1 adapters
        # No digest covers what a model's code imports or loads, but its answers do.
        self.fingerprint = self._model.fingerprint(np.vstack([self._observe(*probe) for probe in _probes(robot)]))
        self.command(self.act(rest, rest, goal, rest), rest)

    def answers_like(self, fingerprint: Sequence[float]) -> bool:
        return len(fingerprint) == len(self.fingerprint) and same_answers(fingerprint, self.fingerprint)

    def step(
        self, position: np.ndarray, velocity: np.ndarray, goal: Goal, memory: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """One step at the policy's own rate: its raw output, and its next memory.

        A memory has a row for each arm, and means nothing to the caller. It holds the last raw output.
        """
        action = self.act(position, velocity, goal, memory)
        return action, action

    def memory_after(self, command: np.ndarray, position: np.ndarray) -> np.ndarray:
        """The memory with which to take over arms that were last sent ``command``, rad/s."""
        return self.action_for(command, position) if self.has_memory else position[:, :0]

    def act(self, position: np.ndarray, velocity: np.ndarray, goal: Goal, last_action: np.ndarray) -> np.ndarray:
        """The model's raw output. Raises ``InputError`` if it is not finite numbers, as many as the action has."""
        action = self._model(self._observe(position, velocity, goal, last_action)).take(self._action_to_arm, axis=1)
        return action.clip(-self._clip, self._clip) if self._clip else action

    def command(self, action: np.ndarray, position: np.ndarray) -> np.ndarray:
        """The joint velocities, rad/s, that a raw output asks for."""
        if self.action == "joint_velocity":
            return self._scale * action
        if self.action == "joint_position_rel":
            return self._gain * (self._default + self._scale * action - position)
        return joint_velocities(self.robot, position, self._scale * action)

    def action_for(self, command: np.ndarray, position: np.ndarray) -> np.ndarray:
        """The raw output that would have asked for ``command``."""
        if self.action == "joint_velocity":
            return command / self._scale
        if self.action == "joint_position_rel":
            return (command / self._gain + position - self._default) / self._scale
        return tool_velocities(self.robot, position, command, turning=self.action == "tool_twist") / self._scale

    def _observe(self, position: np.ndarray, velocity: np.ndarray, goal: Goal, last_action: np.ndarray) -> np.ndarray:
        parts, told = [], _for_flange(self.robot, goal) if self._aims_flange else goal
        orientation = -told.orientation if self._unique_quaternion and told.orientation[0] < 0 else told.orientation
        for name in self.observation:
            match name:
                case "joint_position":
                    part = position.take(self._to_model, axis=1)
                case "joint_velocity":
                    part = velocity.take(self._to_model, axis=1)
                case "goal_position":
                    part = told.position[None].repeat(len(position), axis=0)
                case "joint_position_rel":
                    part = (position - self._default).take(self._to_model, axis=1)
                case "last_action":
                    part = last_action.take(self._action_to_model, axis=1)
                case "tool_position":
                    part = tool_motion(position, robot=self.robot)[0]
                case "tool_velocity":
                    part = tool_velocities(self.robot, position, velocity)
                case "goal_position_rel":
                    part = goal.position - tool_motion(position, robot=self.robot)[0]
                case "goal_orientation_wxyz":
                    part = orientation[None].repeat(len(position), axis=0)
                case "goal_orientation_xyzw":
                    part = orientation[None, [1, 2, 3, 0]].repeat(len(position), axis=0)
            parts.append(part * self._observation_scale[name] if name in self._observation_scale else part)
        observed = np.concatenate(parts, axis=1, dtype=np.float32)
        return observed.clip(-self._observation_clip, self._observation_clip) if self._observation_clip else observed

    def _check_together(self, document: Entry, keys: dict[str, Entry]) -> None:
        """Refuse a key that others need and is missing, or that others leave without a meaning."""
        if not self.observation:
            keys["observation"].expected("a list of what the model takes")
        targets, on_topic = self.action == "joint_position_rel", self.format == "topic"
        needed = ["default_position"] * (targets or "joint_position_rel" in self.observation)
        needed += ["action_scale", "position_gain"] * targets + ["topic"] * on_topic
        document.mapping(needed, REQUIRED_KEYS + OPTIONAL_KEYS)
        sees_orientation = any(name.startswith("goal_orientation") for name in self.observation)
        for key, meant, condition in (
            ("unique_quaternion", sees_orientation, "observation: [..., goal_orientation_wxyz or _xyzw]"),
            ("position_gain", targets, "action: joint_position_rel"),
            ("normalizer", self.format == "stable_baselines3", "format: stable_baselines3"),
            ("topic", on_topic, "format: topic"),
        ):
            if key in keys and not meant:
                keys[key].refuse(f"only has a meaning with '{condition}'; remove it")
        if on_topic:
            if not TOPIC_NAME.fullmatch(keys["topic"].text()):
                keys["topic"].expected("the name of a ROS topic")
            document.mapping([*REQUIRED_KEYS, "format", "topic"])  # the rest would change the stand-in, not the node
            if self.observation != stand_in.OBSERVATION or self.action != "joint_velocity":
                document.refuse("with 'format: topic', leave 'observation' and 'action' as 'apg fit-policy' wrote them")


def _probes(robot: Robot) -> Iterator[tuple[np.ndarray, np.ndarray, Goal, np.ndarray]]:
    """The arguments of ``act`` for a fingerprint. Stored adapters hold the answers, so these must never change."""
    random = np.random.RandomState(0)  # NumPy keeps this generator's stream the same in every release
    for remaining in np.geomspace(0.01, 1, 32):  # rad; far from its goal, a policy may be saturated
        pose, offset, velocity, last_action = random.uniform(-1, 1, (4, 1, robot.joint_count))
        pose = pose + robot.home
        orientation = random.uniform(-1, 1, 4)
        goal = Goal(tool_motion(pose, robot=robot)[0][0], orientation / np.linalg.norm(orientation))
        yield pose + remaining * offset, remaining * velocity, goal, remaining * last_action


@lru_cache(maxsize=1)
def _for_flange(robot: Robot, goal: Goal) -> Goal:
    """Where the flange must be for the tool to be at ``goal``. The tool is turned a quarter about the flange's z."""
    w, x, y, z = goal.orientation
    orientation = np.array([w + z, x - y, y + x, z - w]) / np.sqrt(2)
    return Goal(goal.position - rotation_from_quaternion(orientation) @ robot.tool[:, 3], orientation)


def _scale(entry: Entry, width: int) -> np.ndarray:
    """One number, or one for each output. A negative one is for a joint that the model turns the other way."""
    if not isinstance(entry.value, list):
        return np.array(entry.number(1e-6, 1000))
    scale = entry.numbers(width)
    if not ((np.abs(scale) >= 1e-6) & (np.abs(scale) <= 1000)).all():
        entry.expected("numbers from 1e-06 to 1000 in size")
    return scale


def _joint_order(robot: Robot, entry: Entry) -> np.ndarray:
    joints = robot.joints
    if not isinstance(entry.value, list) or sorted(map(str, entry.value)) != sorted(joints):
        entry.expected(f"the arm's {len(joints)} joints, {', '.join(joints)}, in the model's order")
    return np.array([joints.index(name) for name in entry.value])
