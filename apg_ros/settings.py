"""Every tuning value, declared once. ROS parameters, ``--set`` and the reference page all come from here."""

import json
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from itertools import groupby
from math import hypot
from typing import Any

from apg_ros.errors import InputError, suggestion
from apg_ros.validation import NamedValue, Validator


def tunable(
    default: Any, description: str, unit: str = "", low: float = 0, high: float = 0, choices: tuple[str, ...] = ()
) -> Any:
    metadata = {"description": description, "unit": unit, "low": low, "high": high, "choices": choices}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class ReachSettings:
    tolerance: float = tunable(0.018, "The tool has arrived once it stays this near the goal.", "m", 0.005, 0.1)
    pose_tolerance: float = tunable(0.01, "The same, for a goal with an orientation.", "m", 0.002, 0.1)
    turn_tolerance: float = tunable(0.05, "How near the tool must come to a goal's orientation.", "rad", 0.01, 1)
    joint_tolerance: float = tunable(0.01, "How near each joint must come to a goal's angle.", "rad", 0.002, 0.5)
    free_spin: bool = tunable(False, "Whether the tool may end at any angle about its own z axis.")
    approach: float = tunable(
        0.03, "Length of the straight way into and out of a pose that is close to something.", "m", 0, 0.2
    )
    approach_speed: float = tunable(0.08, "Speed of the tool there, and in lifting and setting down.", "m/s", 0.02, 0.1)
    speed_scale: float = tunable(1.0, "Share of the arm's joint speed limits that may be used.", "", 0.05, 1)
    policy_clearance: float = tunable(
        0.012, "The policy is left alone where its own predicted path keeps this clear.", "m", 0, 0.2
    )
    authority: float = tunable(
        1.0, "Share of the learned correction that is used. Below 1, nothing is learned.", "", 0, 1
    )
    step_aside: bool = tunable(
        False, "Whether an arm that waits on its way to a goal makes way for an oncoming obstacle."
    )
    practice_rounds: int = tunable(
        2, "Times that the arm goes back and reaches again, when asked to practise.", "", 1, 100
    )
    goal_orientation: tuple[float, ...] = tunable(
        (0.0, 1.0, 0.0, 0.0), "Quaternion w, x, y, z for policies that take one, if the goal has none.", "", -1, 1
    )


@dataclass(frozen=True)
class GuardSettings:
    margin: float = tunable(0.005, "Least gap between the arm's collision shapes and anything else.", "m", 0.002, 0.2)
    reaction: float = tunable(
        0.125, "Longest that a command can stay in force, if the next never comes.", "s", 0.025, 0.5
    )
    tool_speed: float = tunable(2.0, "Speed that the tool is held under.", "m/s", 0.02, 2)


@dataclass(frozen=True)
class CellSettings:
    table_height: float = tunable(0.0, "Height of the table in base_link.", "m", -2, 0.1)
    tool_size: tuple[float, ...] = tunable(
        (0.0, 0.0, 0.0), "Sides of a box around a tool or a held object; zeros for none.", "m", 0, 0.6
    )
    tool_offset: tuple[float, ...] = tunable((0.0, 0.0, 0.0), "Centre of that box in tool_frame.", "m", -0.6, 0.6)


@dataclass(frozen=True)
class CameraSettings:
    frame: str = tunable("", "The frame_id of a camera's clouds. The arm does not move without that camera.")
    link: str = tunable(
        "",
        "The link that carries it, such as base_link or tool_frame. With no link and no pose, tf places it.",
        choices=("", "base_link", "tool_frame", "end_effector_link", "gripper_base_link", "upper_wrist_link"),
    )
    pose: tuple[float, ...] = tunable(
        (0.0, 0.0, 0.0, 0.0, 0.0, 0.0), "x, y, z, roll, pitch and yaw of that frame in the link.", "m or rad", -7, 7
    )
    others: str = tunable("", "Comma-separated frames of more cameras, placed by tf, that the arm needs to move.")
    error: float = tunable(0.02, "How far a camera's points may lie from where things truly are.", "m", 0, 0.1)

    @property
    def frames(self) -> list[str]:
        """Of all the cameras that the arm must not move without."""
        names = [name.strip().lstrip("/") for name in (self.frame, *self.others.split(","))]
        return [name for name in names if name]

    @property
    def mounted(self) -> bool:
        """Whether ``link`` and ``pose`` place the camera, and not tf."""
        return bool(self.link or any(self.pose))


@dataclass(frozen=True)
class CostSettings:
    margin: float = tunable(0.025, "Gap that the learner tries to keep beyond the guard's margin.", "m", 0.005, 0.2)
    obstacle: float = tunable(0.5, "Weight of coming inside that gap: more is wider and slower.", "", 0, 100)
    goal: float = tunable(1.0, "Weight of the tool's distance from the goal.", "1/m", 0.01, 100)
    deviation: float = tunable(0.01, "Weight of departing from the policy's command.", "(s/rad)²", 0, 100)
    effort: float = tunable(0.002, "Weight of using up the acceleration limits: more is gentler.", "", 0, 100)


@dataclass(frozen=True)
class TaskSettings:
    upright: float = tunable(0.0, "Weight of keeping the tool upright; 0 is off, and 1 is usual.", "", 0, 100)
    upright_axis: tuple[float, ...] = tunable(
        (0.0, 0.0, -1.0), "Direction in tool_frame that should point up.", "", -1, 1
    )
    upright_tilt: float = tunable(0.1, "Tilt that is allowed.", "rad", 0.01, 1.5)
    slow_zone: float = tunable(
        0.0, "Weight of the tool's speed limit in the zone; 0 is off, and 1 is usual.", "", 0, 100
    )
    zone_position: tuple[float, ...] = tunable((0.0, 0.0, 0.0), "Centre of the zone in base_link.", "m", -3, 3)
    zone_size: tuple[float, ...] = tunable(
        (3.0, 3.0, 3.0), "Sides of the zone, a box along the base's axes.", "m", 0, 10
    )
    zone_speed: float = tunable(0.1, "Speed that the tool should keep under in the zone.", "m/s", 0.02, 2)
    smooth: float = tunable(0.0, "Weight of squared joint acceleration; 0 is off, and 1 is usual.", "", 0, 100)
    custom: str = tunable("", "Your own cost, as module:function or file.py:function. Loading it runs that code.")
    custom_weight: float = tunable(1.0, "Weight of your own cost.", "", 0, 100)

    @property
    def has_custom(self) -> bool:
        return bool(self.custom and self.custom_weight)

    @property
    def active(self) -> bool:
        return bool(self.upright or self.slow_zone or self.smooth or self.has_custom)

    @property
    def signature(self) -> str:
        """What a detour remembers of the added tasks that it was learned for."""
        return json.dumps(vars(self)) if self.active else ""


@dataclass(frozen=True)
class LearnerSettings:
    learn: bool = tunable(True, "Whether to learn. If not, only what is already learned is used.")
    budget: int = tunable(400, "Updates to spend on one goal before giving it up.", "", 1, 100_000)
    updates: int = tunable(10, "Updates between two tests in the model.", "", 1, 10_000)
    routes: int = tunable(24, "Routes tried in each search for a warm start; 0 starts from the policy.", "", 0, 500)
    batch: int = tunable(12, "Imagined arms in each update.", "", 1, 1024)
    horizon: int = tunable(60, "Most steps of 0.15 s in a rollout before the critic takes over.", "", 1, 100)
    discount: float = tunable(0.99, "Discount of the cost, each step.", "", 0.5, 1)
    actor_rate: float = tunable(0.0008, "Learning rate of the detour's network.", "", 0, 1)
    critic_rate: float = tunable(0.006, "Learning rate of the critic.", "", 0, 1)
    noise: float = tunable(0.02, "Exploration noise on imagined commands.", "rad/s", 0, 1)


@dataclass(frozen=True)
class KoopmanSettings:
    learn: bool = tunable(True, "Whether the model learns from the arm's motion. If not, it stays as it is.")
    forgetting: float = tunable(0.999, "Weight that old data keeps, each tick of motion.", "", 0.9, 1)
    lifted: bool = tunable(True, "Whether the lifting may be used. If not, the model is linear.")
    lifting_rate: float = tunable(0.02, "Learning rate of the lifting.", "", 0, 1)


@dataclass(frozen=True)
class SimSettings:
    delay: float = tunable(0.075, "Time before the simulated arm obeys a command.", "s", 0, 0.25)
    gain: float = tunable(1.0, "Speed of the simulated arm per unit of commanded speed.", "", 0.5, 1.5)
    lag: float = tunable(0.0, "Time constant of the simulated arm's first-order response.", "s", 0, 0.2)
    braking: float = tunable(1.0, "Share of its acceleration limits that the arm has for slowing down.", "", 0.8, 1)
    dead_band: float = tunable(0.0, "Speed that each of its joints loses, so that slower ones stand.", "rad/s", 0, 0.03)
    droop: float = tunable(0.0, "Share of its gain that a joint has lost at its speed limit.", "", 0, 0.2)
    sag: float = tunable(0.0, "Share of its gain that a joint loses in holding the arm out level.", "", 0, 0.1)


@dataclass(frozen=True)
class Parameter:
    """One tuning value, under its ROS name."""

    name: str
    value: Any
    description: str
    unit: str
    low: float
    high: float
    choices: tuple[str, ...]

    @property
    def group(self) -> str:
        return self.name.split(".")[0]

    def checked(self, given: Validator) -> Any:
        """What is ``given`` in this parameter's type, or an ``InputError`` that says why it will not do."""
        match self.value:
            case bool():
                return given.flag()
            case int():
                return given.whole_number(self.low, self.high, self.unit)
            case float():
                return given.number(self.low, self.high, self.unit)
            case str():
                return self._text(given)
            case _:
                return self._vector(given)

    def _text(self, given: Validator) -> str:
        text = given.text()
        if self.name == "task.custom" and text and not all(text.rpartition(":")):
            given.expected("module:function or file.py:function")
        if self.choices and text not in self.choices:
            given.expected(f"one of {', '.join(filter(None, self.choices))}")
        return text

    def _vector(self, given: Validator) -> tuple[float, ...]:
        numbers = tuple(given.numbers(len(self.value), self.low, self.high, self.unit).tolist())
        if self.name.endswith("orientation") and abs(hypot(*numbers) - 1) > 0.01:
            given.refuse(f"must have length 1, not {given.value!r}")
        if self.name.endswith("axis") and not any(numbers):
            given.expected("a direction")
        return numbers


@dataclass(frozen=True)
class Settings:
    """What the controller, the learner and the model may know. The simulator's settings are not among them."""

    reach: ReachSettings = ReachSettings()
    guard: GuardSettings = GuardSettings()
    cell: CellSettings = CellSettings()
    camera: CameraSettings = CameraSettings()
    cost: CostSettings = CostSettings()
    task: TaskSettings = TaskSettings()
    learner: LearnerSettings = LearnerSettings()
    koopman: KoopmanSettings = KoopmanSettings()

    @property
    def may_learn(self) -> bool:
        return self.learner.learn and self.reach.authority == 1


@dataclass(frozen=True)
class Configuration:
    """All the parameters: the product's own, and the simulated arm's."""

    settings: Settings = Settings()
    sim: SimSettings = SimSettings()

    def parameters(self) -> Iterator[Parameter]:
        for group, values in {**vars(self.settings), "sim": self.sim}.items():
            for entry in fields(values):
                yield Parameter(f"{group}.{entry.name}", getattr(values, entry.name), **entry.metadata)

    def changed(self, changes: Mapping[str, Any]) -> "Configuration":
        """A copy with some parameters set by name. Raises ``InputError`` for an unknown name or a bad value."""
        groups = {**vars(self.settings), "sim": self.sim}
        for name, value in changes.items():
            if name not in PARAMETERS:
                raise InputError(f"there is no parameter '{name}'; {suggestion(name, PARAMETERS)}")
            group, key = name.split(".")
            given = NamedValue(name, value.tolist() if isinstance(value, array) else value)  # as ROS gives a list
            groups[group] = replace(groups[group], **{key: PARAMETERS[name].checked(given)})
        sim = groups.pop("sim")
        return Configuration(Settings(**groups), sim)

    def as_parameter_file(self) -> str:
        """The text of ``config/parameters.yaml``, which is also the parameters' reference page."""
        lines = ["# Every tuning value at its default, as printed by 'apg parameters'.", "/**:", "  ros__parameters:"]
        for group, entries in groupby(self.parameters(), lambda entry: entry.group):
            lines += ["", f"    {group}:"]
            for entry in entries:
                span = f" From {entry.low:g} to {entry.high:g} {entry.unit}".rstrip() + "." if entry.high else ""
                lines += [
                    f"      # {entry.description}{span}",
                    f"      {entry.name.split('.')[1]}: {json.dumps(entry.value)}",
                ]
        return "\n".join(lines) + "\n"


PARAMETERS = {parameter.name: parameter for parameter in Configuration().parameters()}  # each at its default
