"""The paper's pre-trained policy, π: from the arm's state to its command. The model is only ever run, never opened."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from apg_ros.arm.robot import Robot, gen3_lite
from apg_ros.arm.rotations import rotation_from_quaternion
from apg_ros.arm.twist import joint_velocities, tool_motion, tool_velocities
from apg_ros.files.document import Entry
from apg_ros.policy.black_box import BlackBox, same_answers
from apg_ros.policy.identity import identity_of
from apg_ros.policy.policy_file import PolicyFile


@dataclass(frozen=True, eq=False)
class Goal:
    """What the policy is told."""

    position: np.ndarray  # (3,) m: where tool_frame should end, in base_link
    orientation: np.ndarray  # (4,) w, x, y, z; only some policies look at it


SAMPLE_GOAL = Goal(np.array([0.4, 0.0, 0.3]), np.array([0.0, 1.0, 0.0, 0.0]))  # to try a policy out on
CLOSES_ABOVE = 0.5  # of a gripper output


class Policy:
    """A black-box policy, seen in the arm's own joint order and in rad/s. Arrays have a row for each arm."""

    def __init__(self, file: Path, document: Entry | None = None, robot: Robot | None = None) -> None:
        """``document`` stands in for what the file says. ``robot`` is the one that it drives: the Gen3 Lite."""
        self.file = file
        self.robot = robot or gen3_lite()
        written = PolicyFile(document or Entry.read(file), self.robot)
        self._written = written
        self.format = written.format
        self.rate = written.rate  # Hz
        self.observation = written.observation
        self.action = written.action
        self.action_width = written.action_width
        self.sees_orientation = written.sees_orientation
        self.repeats = written.repeats
        self.gripper_output = written.gripper_output
        self.topic = written.topic
        self.heard: np.ndarray | None = None  # the latest on that topic, rad/s, in the one process that listens to it

        # Indices that reorder the joints, and the action's parts, between the arm and the model.
        self._to_model = written.joint_order
        to_arm = np.argsort(self._to_model)
        self._action_to_arm = np.arange(written.output_width)
        if self.action.startswith("joint"):
            self._action_to_arm[: self.action_width] = to_arm
        self._action_to_model = np.argsort(self._action_to_arm)
        self._default = written.default_position[to_arm]
        self._scale = np.broadcast_to(written.action_scale, self.action_width)[self._action_to_arm[: self.action_width]]

        position, velocity, last_action = np.random.default_rng(0).uniform(-1, 1, (3, 8, self.robot.joint_count))
        samples = self._observe(position, velocity / 2, SAMPLE_GOAL, last_action)
        self._model = BlackBox(written, self.robot, samples)
        self.batched = self._model.batched  # else the model is called once for each arm
        self.slow = self._model.slow
        self.sequential = self._model.memory > 0 or written.chunk > 1  # each answer depends on the calls before it
        self.has_memory = self.sequential or "last_action" in written.observation

        self.identity = identity_of(written, self._model.digest, self._model.external_digest)
        self.identity_without_external_data = identity_of(written, self._model.digest)  # in version 1 adapters
        # No digest covers what a model's code imports or loads, but its answers do.
        self.fingerprint = self._model.fingerprint(np.vstack([self._observe(*probe) for probe in _probes(self.robot)]))

        # A first call loads the kernels, and shows now if the model fails at rest.
        rest = np.zeros((2, self.robot.joint_count))
        self.command(self.step(rest, rest, SAMPLE_GOAL, self.memory_after(rest, rest))[0], rest)

    def answers_like(self, fingerprint: Sequence[float]) -> bool:
        return len(fingerprint) == len(self.fingerprint) and same_answers(fingerprint, self.fingerprint)

    @property
    def rehearsable(self) -> bool:
        """Whether it can be asked about thousands of imagined states in any order, as a network around it needs."""
        return not (self.sequential or self.slow or self.repeats or self.format == "trajectory")

    def step(
        self, position: np.ndarray, velocity: np.ndarray, goal: Goal, memory: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """One step at the policy's own rate: its raw output, and its next memory.

        A memory has a row for each arm, and means nothing to the caller. It holds the last raw output, the model's
        hidden state, and the rest of a chunk with the count of actions that are left in that.
        """
        if not self.sequential:
            action = self.act(position, velocity, goal, memory)
            return action, action
        width = self._written.output_width
        last_action, hidden, chunk, left = np.hsplit(memory, [width, width + self._model.memory, -1])
        if left.min() < 1:
            observations = np.hstack([self._observe(position, velocity, goal, last_action), hidden], dtype=np.float32)
            chunk, hidden = np.hsplit(self._model(observations), [self._written.chunk * width])
            chunk = chunk[:, : self._written.chunk_used * width]
            left = np.full_like(left, self._written.chunk_used)
        action = _clipped(chunk[:, :width].take(self._action_to_arm, axis=1), self._written.action_clip)
        return action, np.hstack([action, hidden, np.roll(chunk, -width, axis=1), left - 1])

    def memory_after(self, command: np.ndarray, position: np.ndarray) -> np.ndarray:
        """The memory with which to take over arms that were last sent ``command``, rad/s."""
        if not self.has_memory:
            return position[:, :0]
        written = self._written
        memory = np.zeros((len(position), written.output_width))
        memory[:, : self.action_width] = self.action_for(command, position)
        more = self._model.memory + written.chunk_used * written.output_width + 1
        return np.pad(memory, [(0, 0), (0, more)]) if self.sequential else memory

    def act(self, position: np.ndarray, velocity: np.ndarray, goal: Goal, last_action: np.ndarray) -> np.ndarray:
        """The raw output of a policy that is not ``sequential``. Raises ``InputError`` unless it is finite numbers."""
        action = self._model(self._observe(position, velocity, goal, last_action)).take(self._action_to_arm, axis=1)
        return _clipped(action, self._written.action_clip)

    def closure(self, action: np.ndarray) -> float | None:
        """What one arm's raw output asks of the gripper: 0 open, or 1 closed; None if it has no say in that."""
        if not self.gripper_output:
            return None
        return 1.0 if action[-1] > CLOSES_ABOVE else 0.0

    def command(self, action: np.ndarray, position: np.ndarray) -> np.ndarray:
        """The joint velocities, rad/s, that a raw output asks for."""
        action = action[:, : self.action_width]
        if self.action == "joint_velocity":
            return self._scale * action
        if self.action == "joint_position_rel":
            return self._written.position_gain * (self._default + self._scale * action - position)
        return joint_velocities(self.robot, position, self._scale * action)

    def action_for(self, command: np.ndarray, position: np.ndarray) -> np.ndarray:
        """The raw output that would have asked for ``command``."""
        if self.action == "joint_velocity":
            return command / self._scale
        if self.action == "joint_position_rel":
            return (command / self._written.position_gain + position - self._default) / self._scale
        return tool_velocities(self.robot, position, command, turning=self.action == "tool_twist") / self._scale

    def _observe(self, position: np.ndarray, velocity: np.ndarray, goal: Goal, last_action: np.ndarray) -> np.ndarray:
        """The model's inputs, laid out as its file says."""
        written = self._written
        told = _for_flange(self.robot, goal) if written.aims_flange else goal
        orientation = -told.orientation if written.unique_quaternion and told.orientation[0] < 0 else told.orientation
        parts = []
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
                    part = last_action.take(self._action_to_model, axis=1, mode="wrap")  # a probe has no gripper's
                case "resting_finger":
                    part = np.zeros((len(position), 1))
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
            parts.append(part * written.observation_scale[name] if name in written.observation_scale else part)
        return _clipped(np.concatenate(parts, axis=1, dtype=np.float32), written.observation_clip)


def _clipped(values: np.ndarray, limit: float) -> np.ndarray:
    return values.clip(-limit, limit) if limit else values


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
