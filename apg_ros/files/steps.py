"""Goals and the steps of jobs, as users write them in a scene, in a message or in a call."""

from typing import Any

import numpy as np

from apg_ros.arm.robot import Robot
from apg_ros.files.document import Entry
from apg_ros.files.parameters import parse_orientation
from apg_ros.tasks.step import ANYTHING, Step
from apg_ros.tasks.task import JointTask, PoseTask, SkillTask, Task, as_skill, goal_task, joint_task

FARTHEST_GOAL = 3.0  # m; beyond this, a length was almost surely typed in millimetres or centimetres
MOST_STEPS = 200
STEP_KEYS = ["goal", "goal_orientation", "joints", "grasp", "place_on", "upright", "duration"]
LONGEST_SKILL = 3600.0  # s


def parse_goal(entry: Entry) -> np.ndarray:
    return entry.lengths(FARTHEST_GOAL)


def parse_steps(entry: Entry, robot: Robot) -> tuple[Step, ...]:
    steps = tuple(parse_step(each, robot) for each in entry.items(MOST_STEPS))
    if not steps:
        entry.expected("a list of at least one step")
    return steps


def parse_step(entry: Entry, robot: Robot) -> Step:
    keys = entry.mapping([], STEP_KEYS)
    task = _task(entry, keys, robot)
    if "duration" in keys:
        for key in {"joints", "grasp", "place_on"} & keys.keys():
            keys[key].refuse("cannot stand beside 'duration'; make two steps of it")
        task = parse_skill(keys["duration"], task)
    if "grasp" in keys and "place_on" in keys:
        entry.refuse("has both 'grasp' and 'place_on'; make two steps of it")
    if "grasp" in keys and not task.exact:
        entry.refuse("a grasp needs a 'goal_orientation', which says how the fingers meet the object")
    return Step(
        task,
        grasp=(ANYTHING if keys["grasp"].value is True else _name(keys["grasp"])) if "grasp" in keys else None,
        place_on=_name(keys["place_on"]) if "place_on" in keys else None,
        upright="upright" in keys and keys["upright"].flag(),
    )


def parse_skill(duration: Entry, task: Task) -> Task:
    return as_skill(task, duration.number(0.1, LONGEST_SKILL, "s"))


def _task(entry: Entry, keys: dict[str, Entry], robot: Robot) -> Task:
    if ("goal" in keys) == ("joints" in keys) or ("joints" in keys and "goal_orientation" in keys):
        entry.refuse("must have either 'goal', with or without 'goal_orientation', or else 'joints'")
    if "goal" in keys:
        orientation = parse_orientation(keys["goal_orientation"]) if "goal_orientation" in keys else None
        return goal_task(parse_goal(keys["goal"]), orientation)
    return joint_task(robot, parse_angles(keys["joints"], robot))


def parse_angles(entry: Entry, robot: Robot, past_limit: float = 0.0) -> np.ndarray:
    """An angle for each joint, rad, at most ``past_limit`` beyond its limit."""
    angles = entry.angles(robot.joint_count)
    for joint, angle, limit in zip(robot.joints, angles, robot.position_limit, strict=True):
        if abs(angle) > limit + past_limit:
            entry.refuse(f"{joint} is at {angle:g}, past its limit of ±{limit:g}; angles are in radians")
    return angles


def step_keys(step: Step) -> dict[str, Any]:
    """The reverse of ``parse_step``."""
    task = step.task
    keys: dict[str, Any] = {"joints": task.angles} if isinstance(task, JointTask) else {"goal": task.position}
    if isinstance(task, PoseTask | SkillTask):
        keys["goal_orientation"] = task.orientation
    if isinstance(task, SkillTask):
        keys["duration"] = task.duration
    grasp = True if step.grasp == ANYTHING else step.grasp
    return keys | {"grasp": grasp, "place_on": step.place_on, "upright": step.upright}


def _name(entry: Entry) -> str:
    if not entry.text():
        entry.expected("the name of an obstacle")
    return entry.text()
