"""Policy files, and the black box that each one names. The model is only ever run, never opened."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime

from apg_ros.arm.robot import RATE, gen3_lite
from apg_ros.files.document import Entry

OBSERVATION_WIDTHS = {
    "joint_position": 6,
    "joint_position_rel": 6,
    "joint_velocity": 6,
    "goal_position": 3,
    "goal_orientation_wxyz": 4,
    "last_action": 6,
}
ACTIONS = ("joint_velocity", "joint_position_rel")


@dataclass(frozen=True, eq=False)
class Goal:
    position: np.ndarray  # (3,) m: where tool_frame should end, in base_link
    orientation: np.ndarray  # (4,) w, x, y, z; only some policies look at it


class OnnxModel:
    """An ONNX model with one input and one output, a row for each state."""

    def __init__(self, entry: Entry, width: int) -> None:
        self._entry = entry
        path = entry.file.parent / str(entry.value)
        try:
            self.digest = hashlib.sha256(path.read_bytes()).hexdigest()
        except OSError as error:
            entry.refuse(f"cannot read '{entry.value}' beside this file: {error.strerror}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4  # threads only slow such small batches
        try:
            self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no base class
            entry.refuse(f"'{entry.value}' is not an ONNX model that can be run: {error}")
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 2:
            entry.refuse(f"'{entry.value}' must have one input, with a row for each state")
        self._input, self._outputs = inputs[0].name, [self._session.get_outputs()[0].name]
        rows, columns = inputs[0].shape
        if isinstance(columns, int) and columns != width:
            entry.refuse(f"'{entry.value}' takes {columns} numbers, but 'observation' lists {width}")
        self._row_by_row = rows == 1

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        if self._row_by_row and len(observations) > 1:
            return np.concatenate([self(row[None]) for row in observations])
        entry = self._entry
        try:
            (outputs,) = self._session.run(self._outputs, {self._input: observations})
        except Exception as error:
            entry.refuse(f"'{entry.value}' failed on {observations.shape[1]} float32 inputs: {error}")
        if outputs.shape != (len(observations), 6):
            entry.refuse(f"'{entry.value}' must give 6 numbers for each state, not the shape {outputs.shape[1:]}")
        if not np.isfinite(outputs).all():
            row = observations[~np.isfinite(outputs).all(axis=1)][0]
            entry.refuse(f"'{entry.value}' gave NaN or infinity for the input {row.astype(float).round(3).tolist()}")
        return outputs


class Policy:
    """A black-box reach policy, seen in the arm's own joint order and in rad/s. Arrays have a row for each arm."""

    def __init__(self, file: Path) -> None:
        document = Entry.read(file)
        optional = ["rate", "joints", "default_position", "action_scale", "position_gain"]
        keys = document.mapping(["model", "observation", "action"], optional)
        self.file = file
        self.rate = keys["rate"].number(1, 1000, "Hz") if "rate" in keys else RATE
        self._observation = [entry.choice(OBSERVATION_WIDTHS) for entry in keys["observation"].items(20)]
        self._gives_targets = keys["action"].choice(ACTIONS) == "joint_position_rel"
        if not self._observation:
            keys["observation"].expected("a list of what the model takes")
        if self._gives_targets:
            document.mapping(["default_position", "action_scale", "position_gain"], [*keys, *optional])
        elif "position_gain" in keys:
            keys["position_gain"].refuse("only has a meaning with 'action: joint_position_rel'; remove it")
        if "joint_position_rel" in self._observation:
            document.mapping(["default_position"], [*keys, *optional])
        self._to_model = _joint_order(keys["joints"]) if "joints" in keys else np.arange(6)
        self._to_arm = np.argsort(self._to_model)
        default = keys["default_position"].angles(6) if "default_position" in keys else np.zeros(6)
        self._default = default[self._to_arm]
        self._scale = keys["action_scale"].number(1e-6, 1000) if "action_scale" in keys else 1.0
        self._gain = keys["position_gain"].number(1e-6, 1000, "1/s") if self._gives_targets else 0.0
        self._width = sum(OBSERVATION_WIDTHS[name] for name in self._observation)
        self._model = OnnxModel(keys["model"], self._width)
        self.has_memory = "last_action" in self._observation
        # What the policy does, however its file is named or laid out.
        meaning = [self._observation, self._to_model.tolist(), default.tolist(), self._scale, self._gain, self.rate]
        self.identity = hashlib.sha256((self._model.digest + json.dumps(meaning)).encode()).hexdigest()
        rest = np.zeros((2, 6))
        self.act(rest, rest, Goal(np.array([0.4, 0.0, 0.3]), np.array([0.0, 1.0, 0.0, 0.0])), rest)

    def act(self, position: np.ndarray, velocity: np.ndarray, goal: Goal, last_action: np.ndarray) -> np.ndarray:
        """The model's raw output. Raises ``InputError`` if it is not six finite numbers."""
        observations, column = np.empty((len(position), self._width), np.float32), 0
        for name in self._observation:
            if name.startswith("goal"):
                part = goal.position if name == "goal_position" else goal.orientation
            elif name == "joint_position_rel":
                part = (position - self._default).take(self._to_model, axis=1)
            else:
                joints = {"joint_position": position, "joint_velocity": velocity, "last_action": last_action}
                part = joints[name].take(self._to_model, axis=1)
            observations[:, column : column + part.shape[-1]] = part
            column += part.shape[-1]
        return self._model(observations).take(self._to_arm, axis=1).astype(float)

    def command(self, action: np.ndarray, position: np.ndarray) -> np.ndarray:
        """The joint velocities, rad/s, that a raw output asks for."""
        if self._gives_targets:
            return self._gain * (self._default + self._scale * action - position)
        return self._scale * action

    def action_for(self, command: np.ndarray, position: np.ndarray) -> np.ndarray:
        """The raw output that would have asked for ``command``."""
        if self._gives_targets:
            return (command / self._gain + position - self._default) / self._scale
        return command / self._scale


def _joint_order(entry: Entry) -> np.ndarray:
    joints = gen3_lite().joints
    if not isinstance(entry.value, list) or sorted(map(str, entry.value)) != sorted(joints):
        entry.expected(f"the Gen3 Lite's six joints, {', '.join(joints)}, in the model's order")
    return np.array([joints.index(name) for name in entry.value])
