"""The live families. Each case is a generated scene, and what happens in it once the goal is sent."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import tool_position
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import TICK, Robot
from apg_ros.arm.world import build_world
from apg_ros.bench.families import FAMILIES
from apg_ros.bench.scenes import WAY_GAP, generate, policy_paths
from apg_ros.bench.solvable import find_way
from apg_ros.files.document import Entry
from apg_ros.files.scene import Scene, parse_scene
from apg_ros.policy.policy import Policy
from apg_ros.reach.forecast import REVIEW_EVERY
from apg_ros.reach.sampling import START_GAP, draw_reach
from apg_ros.tasks.task import PointTask

SAMPLE = REVIEW_EVERY * TICK  # s between two poses of a forecast
SLOWEST = 0.05  # m/s, of a moving obstacle
FASTEST = 0.1  # m/s
PASSING = 0.3  # m that it goes on for, past the path or the goal
NOTICE = 1.5  # s after the goal for which it keeps clear of the arm's start
COLUMN = np.array([[0, 0, 0.1], [0, 0, 0.25], [0, 0, 0.4]])  # m: the arm cannot take its base away
COLUMN_GAP = 0.15  # m
MARKERS = 500  # in a crowd
CYCLE = 5  # goals
JITTER = 0.002  # m, each axis


@dataclass(frozen=True, eq=False)
class Mover:
    """An obstacle that goes at its velocity from ``begins`` to ``ends``, in s from the goal, and else stands."""

    obstacle: Obstacle  # at time 0
    begins: float
    ends: float

    def at(self, time: float) -> Obstacle:
        travelled = np.clip(time, self.begins, self.ends) - np.clip(0, self.begins, self.ends)
        position = self.obstacle.position + travelled * self.obstacle.velocity
        return replace(self.obstacle, position=position, velocity=np.zeros(3))


@dataclass(frozen=True, eq=False)
class Case:
    document: dict[str, Any]  # a scene file's content: all that stands still
    mover: Mover | None = None
    appears: float = -np.inf  # s from the goal until the obstacles are reported
    points: int = 0  # in each cloud; with none, the obstacles come as markers
    jitter: float = 0.0  # m of noise on each marker

    @cached_property
    def scene(self) -> Scene:
        return parse_scene(Entry(Path("a live case"), "", self.document))

    def obstacles(self, time: float) -> tuple[Obstacle, ...]:
        """As they truly are, ``time`` s after the goal."""
        return (self.scene.obstacles if time >= self.appears else ()) + ((self.mover.at(time),) if self.mover else ())


def unseen(number: int, policy: Policy, random: np.random.Generator) -> Case:
    """A goal never seen before, among the five static families in turn."""
    return Case(generate(list(FAMILIES)[number % len(FAMILIES)], policy, random))


def late(number: int, policy: Policy, random: np.random.Generator) -> Case:
    """The same, but the obstacles come 0.1 to 0.5 s after the goal, while the arm can still stop."""
    while True:
        case = replace(unseen(number, policy, random), appears=random.uniform(0.1, 0.5))
        # An arm that hears of them 0.2 s later brakes for as long as it has sped up, and so ends within this path.
        committed = _policy_path(policy, case)[: round(1.5 * (case.appears + 0.2) / SAMPLE) + 1]
        if (clearance(build_world(policy.robot, case.scene.obstacles), committed, WAY_GAP)[1] < 0).all():
            return case


def crossing(number: int, policy: Policy, random: np.random.Generator) -> Case:
    """A ball crosses the tool's path at 0.05 to 0.1 m/s, just as the policy would get there."""
    while True:
        case, path = _open_reach(policy, random)
        tools = tool_position(build_world(policy.robot), path)[0]
        travelled = np.linalg.norm(np.diff(tools, axis=0), axis=1).cumsum()
        meeting = int(np.searchsorted(travelled, random.uniform(0.3, 0.75) * travelled[-1]))
        velocity = _velocity(np.cross(tools[meeting + 1] - tools[meeting], random.normal(size=3)), random)
        ball = _ball(tools[meeting] - meeting * SAMPLE * velocity, velocity, random)
        mover = Mover(ball, -1.0, meeting * SAMPLE + PASSING / float(np.linalg.norm(velocity)))
        if _fair(policy.robot, mover, path):
            return replace(case, mover=mover)


def blocked(number: int, policy: Policy, random: np.random.Generator) -> Case:
    """A ball lies on the goal for 2 to 4 s, and then leaves in any direction at 0.05 to 0.1 m/s."""
    while True:
        case, path = _open_reach(policy, random)
        velocity = _velocity(random.normal(size=3), random)
        leaves = random.uniform(2, 4)
        ball = _ball(case.scene.goal + random.uniform(-0.03, 0.03, 3), velocity, random)
        mover = Mover(ball, leaves, leaves + PASSING / float(np.linalg.norm(velocity)))
        if _fair(policy.robot, mover, path):
            return replace(case, mover=mover)


def cloud(number: int, policy: Policy, random: np.random.Generator) -> Case:
    """The five static families, given only as a noisy cloud of 50,000 points."""
    return replace(unseen(number, policy, random), points=50_000)


def dense(number: int, policy: Policy, random: np.random.Generator) -> Case:
    """The same with 300,000 points."""
    return replace(unseen(number, policy, random), points=300_000)


def crowd(number: int, policy: Policy, random: np.random.Generator) -> Case:
    """The five static families among small balls at the edge of the arm's reach: 500 jittering markers in all."""
    document = unseen(number, policy, random).document
    balls = far_balls(MARKERS - len(document["obstacles"]), random)
    return Case(document | {"obstacles": document["obstacles"] + balls}, jitter=JITTER)


def far_balls(count: int, random: np.random.Generator) -> list[dict[str, Any]]:
    """Small balls at the edge of the arm's reach, as a scene file lists them."""
    directions = random.normal(size=(count, 3))
    directions[:, 2] = np.abs(directions[:, 2])
    centres = COLUMN[1] + 0.85 * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return [
        {"name": f"ball_{index}", "shape": "sphere", "position": centre, "radius": 0.02}
        for index, centre in enumerate(centres.round(3).tolist())
    ]


LIVE_FAMILIES: dict[str, Callable[[int, Policy, np.random.Generator], Case]] = {
    family.__name__: family for family in (unseen, late, crossing, blocked, cloud, dense, crowd)
}


def cycle(number: int, policy: Policy, random: np.random.Generator) -> list[Case]:
    """Five goals among one scene's obstacles, the scene's own first. There is a way to each from the start."""
    cases = [unseen(number, policy, random)]
    scene = cases[0].scene
    world = build_world(policy.robot, scene.obstacles)
    while len(cases) < CYCLE:
        goal = draw_reach(policy.robot, random)[1]
        if min(np.linalg.norm(goal - case.scene.goal) for case in cases) < 0.15:
            continue
        ends = PointTask(goal).end_poses(world, START_GAP, random)
        if find_way(world, scene.start, ends, WAY_GAP, random) is not None:
            cases.append(Case(cases[0].document | {"goal": goal.tolist()}))
    return cases


def _policy_path(policy: Policy, case: Case) -> np.ndarray:
    return policy_paths(policy, case.scene, case.scene.start[None]).paths[:, 0].copy()


def _open_reach(policy: Policy, random: np.random.Generator) -> tuple[Case, np.ndarray]:
    """A reach that the policy makes with nothing in its way, and its poses."""
    case = Case(generate("ball", policy, random) | {"obstacles": []})
    return case, _policy_path(policy, case)


def _velocity(direction: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return random.uniform(SLOWEST, FASTEST) * direction / np.linalg.norm(direction)


def _ball(position: np.ndarray, velocity: np.ndarray, random: np.random.Generator) -> Obstacle:
    return Obstacle("mover", "sphere", position, np.full(3, random.uniform(0.08, 0.14)), velocity=velocity)


def _fair(robot: Robot, mover: Mover, path: np.ndarray) -> bool:
    """Whether it stays above the table and off the base, gives the arm notice, and leaves the goal free in the end."""
    centres = np.array([mover.at(time).position for time in np.linspace(mover.begins, mover.ends, 20)])
    radius = mover.obstacle.size[0] / 2
    if centres[:, 2].min() < radius or np.linalg.norm(centres[:, None] - COLUMN, axis=2).min() < radius + COLUMN_GAP:
        return False
    early = build_world(robot, [mover.at(time) for time in np.linspace(-1, NOTICE, 10)])
    at_end = build_world(robot, [mover.at(mover.ends)])
    return bool(clearance(early, path[:1], START_GAP)[1][0] < 0 and clearance(at_end, path[-1:], WAY_GAP)[1][0] < 0)
