"""Scene files: where the arm starts, what it should do, and what is in the way."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from apg_ros.arm.gaps import narrowest
from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import POSITION
from apg_ros.arm.obstacle import FARTHEST_OBSTACLE, MOST_OBSTACLES, Obstacle, objects, parts_of, united
from apg_ros.arm.robot import Robot, gen3_lite
from apg_ros.arm.rotations import rotation_from_rpy
from apg_ros.arm.world import build_world
from apg_ros.files.cell.entries import parse_cell, parse_mesh
from apg_ros.files.document import Entry
from apg_ros.files.parameters import OPTIONAL_KEYS, REQUIRED_KEYS, parse_orientation, scene_parameters
from apg_ros.files.steps import parse_angles, parse_goal, parse_skill, parse_steps
from apg_ros.settings import CellSettings, Settings
from apg_ros.tasks.step import Step, flaw_in
from apg_ros.tasks.task import goal_task

SIZE_KEYS = {"sphere": ["radius"], "box": ["size"], "cylinder": ["radius", "height"]}
MOST_TRIALS = 1000
MOST_FILES = 100
PAST_LIMIT = 0.02  # rad: an unpowered arm can sag this far past a joint limit
BASE_OVERLAP = 0.015  # m by which the base's collision spheres may reach into whatever it is mounted on
USUAL_CELL = CellSettings()


@dataclass(frozen=True, eq=False)
class Scene:
    start: np.ndarray  # (joints,) rad
    goal: np.ndarray  # (3,) m in base_link
    obstacles: tuple[Obstacle, ...] = ()
    start_spread: float = 0.0  # rad
    parameters: dict[str, Any] = field(default_factory=dict)  # that its tasks and goal orientation set
    trials: tuple[np.ndarray, ...] = ()
    orientation: np.ndarray | None = None  # (4,) w, x, y, z that the tool must end in
    job: tuple[Step, ...] = ()  # if it has ``steps`` or a ``duration``; ``goal`` is then only the first position

    @property
    def steps(self) -> tuple[Step, ...]:
        """The job, or else the goal as its one step."""
        return self.job or (Step(goal_task(self.goal, self.orientation)),)


def load_scene(
    file: Path, with_trials: bool = True, cell: CellSettings | None = USUAL_CELL, robot: Robot | None = None
) -> Scene:
    """Read and check a scene for ``robot``, or else the Gen3 Lite. Learning must never see its trials.

    The starts must be clear with the table and the held object of ``cell``. Give None if no arm will be put there.
    """
    return parse_scene(Entry.read(file), with_trials, cell, robot)


def parse_scene(
    document: Entry, with_trials: bool = True, cell: CellSettings | None = USUAL_CELL, robot: Robot | None = None
) -> Scene:
    keys = document.mapping(REQUIRED_KEYS, OPTIONAL_KEYS)
    obstacles = parse_obstacles(keys["obstacles"]) if "obstacles" in keys else ()
    if "obstacles_from" in keys:
        for entry in keys["obstacles_from"].items(MOST_FILES):
            obstacles = _within_limit(entry, (*obstacles, *parse_cell(entry)))
    robot = robot or gen3_lite()
    job = _job(document, keys, robot, obstacles)
    for name in [step.grasp for step in job if step.grasp]:
        obstacles = _in_one_piece(name, obstacles)
    goal = job[0].task.position if job else parse_goal(keys["goal"])
    trials = keys["trials"].items(MOST_TRIALS) if with_trials and "trials" in keys else []
    start, *trial_starts = _starts(robot, [keys["start"], *trials], obstacles, cell)
    parameters = scene_parameters(document)
    return Scene(
        start=start,
        goal=goal,
        obstacles=obstacles,
        start_spread=keys["start_spread"].number(0, 1, "rad") if "start_spread" in keys else 0.0,
        parameters=parameters,
        trials=tuple(trial_starts),
        orientation=np.array(parameters["reach.goal_orientation"]) if "goal_orientation" in keys else None,
        job=job,
    )


def _job(document: Entry, keys: dict[str, Entry], robot: Robot, obstacles: tuple[Obstacle, ...]) -> tuple[Step, ...]:
    if "steps" not in keys:
        if "goal" not in keys:
            document.refuse("the key 'goal' is missing")
        if "duration" not in keys:
            return ()
        orientation = parse_orientation(keys["goal_orientation"]) if "goal_orientation" in keys else None
        return (Step(parse_skill(keys["duration"], goal_task(parse_goal(keys["goal"]), orientation))),)
    for key in {"goal", "goal_orientation", "duration"} & keys.keys():
        keys[key].refuse("cannot stand beside 'steps'; give it in a step")
    steps = parse_steps(keys["steps"], robot)
    if flaw := flaw_in(steps, objects(obstacles)):
        keys["steps"].items(len(steps))[flaw[0]].refuse(flaw[1])
    return steps


def parse_obstacles(entry: Entry) -> tuple[Obstacle, ...]:
    """A list of primitives, meshes, and files such as ``obstacles_from`` has."""
    obstacles: list[Obstacle] = []
    for number, each in enumerate(entry.items(MOST_OBSTACLES), 1):
        if each.at("shape").value == "mesh":
            obstacles += parse_mesh(each, f"obstacle {number}")
        elif each.at("shape").value is None and each.at("file").value is not None:
            obstacles += parse_cell(each)
        else:
            obstacles.append(_primitive(each, f"obstacle {number}"))
    return _within_limit(entry, tuple(obstacles))


def _within_limit(entry: Entry, obstacles: tuple[Obstacle, ...]) -> tuple[Obstacle, ...]:
    if len(obstacles) > MOST_OBSTACLES:
        entry.refuse(
            f"makes {len(obstacles)} obstacles, with the boxes of each mesh, and the limit is {MOST_OBSTACLES}; "
            "leave out what the arm cannot reach"
        )
    return obstacles


def _in_one_piece(name: str, obstacles: tuple[Obstacle, ...]) -> tuple[Obstacle, ...]:
    """With one solid for the parts of the object ``name``: a simulator's gripper carries no more."""
    parts = parts_of(name, obstacles)
    return tuple(united(parts) if each is parts[0] else each for each in obstacles if each not in parts[1:])


def _starts(
    robot: Robot, entries: list[Entry], obstacles: tuple[Obstacle, ...], cell: CellSettings | None
) -> np.ndarray:
    poses = np.array([parse_angles(entry, robot, PAST_LIMIT) for entry in entries])
    if cell is None:
        return poses
    for first_link, overlap in (1, 0.0), (0, BASE_OVERLAP):
        world = build_world(robot, obstacles, Settings(cell=cell), first_link=first_link)
        world.limits[POSITION] += PAST_LIMIT
        _, pairs = clearance(world, poses, -overlap)
        for entry, pose, pair in zip(entries, poses, pairs, strict=True):
            if pair >= 0:
                gap, names = narrowest(robot, world, obstacles, pose, -overlap)
                entry.refuse(
                    f"at {entry.value}, {names} are in contact, or within about 1 cm: "
                    f"their collision shapes overlap by {-1000 * gap:.0f} mm"
                )
    return poses


def _primitive(entry: Entry, default_name: str) -> Obstacle:
    common = ["shape", "position"]
    optional = ["name", "rpy"]
    if entry.at("shape").value is not None:  # first, since a slip in 'mesh' would make its keys look wrong
        entry.at("shape").choice([*SIZE_KEYS, "mesh"])
    shape = entry.mapping(common, [*optional, "radius", "size", "height"])["shape"].value
    keys = entry.mapping(common + SIZE_KEYS[shape], optional)
    if shape == "box":
        size = keys["size"].lengths(FARTHEST_OBSTACLE)
        if size.min() <= 0:
            keys["size"].expected("three positive lengths")
    else:
        diameter = 2 * _length(keys["radius"], FARTHEST_OBSTACLE / 2)
        height = _length(keys["height"], FARTHEST_OBSTACLE) if "height" in keys else diameter
        size = np.array([diameter, diameter, height])
    return Obstacle(
        name=keys["name"].text() if "name" in keys else default_name,
        shape=shape,
        position=keys["position"].lengths(FARTHEST_OBSTACLE),
        size=size,
        rotation=rotation_from_rpy(keys["rpy"].angles(3) if "rpy" in keys else np.zeros(3)),
    )


def _length(entry: Entry, most: float) -> float:
    length = entry.number()
    if length <= 0:
        entry.expected("a positive length")
    if length > most:
        entry.expected(f"in metres, at most {most:g} (this looks like millimetres)")
    return length
