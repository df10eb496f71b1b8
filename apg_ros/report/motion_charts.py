"""The charts of some motions, beside the policy alone."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from apg_ros.arm.kinematics import tool_rotation
from apg_ros.reach.situation import Situation
from apg_ros.report.chart import new_chart
from apg_ros.report.timeline import Timeline
from apg_ros.tasks.task import PoseTask, Task
from apg_ros.viewer.palette import BLUE, BROWN, GREEN, GREY, ORANGE, PURPLE, RED, TEAL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = BLUE, ORANGE, GREEN, PURPLE, TEAL, BROWN
LONGEST_LABEL = 60  # characters


def clearance_chart(before: Timeline, after: Sequence[Timeline]) -> "Axes":
    """Each stretch has the colour of the two things that were nearest, for the pairs that came nearest of all."""
    chart = new_chart("Clearance, and what was nearest to what", "time (s)", "least gap (cm)")
    chart.axhline(0, color=GREY, linewidth=0.8)
    chart.plot(before.times, [100 * gap.width for gap in before.gaps], "--", color=RED, label="the policy alone")
    if not after:
        return chart
    # One line holds all the motions, with a break after each.
    times = np.concatenate([[*each.times, np.nan] for each in after])
    widths = 100 * np.concatenate([[*(gap.width for gap in each.gaps), np.nan] for each in after])
    pairs = np.concatenate([[*(gap.between for gap in each.gaps), ""] for each in after])
    chart.plot(times, widths, color="#bbbbbb")
    for pair, colour in zip(dict.fromkeys(filter(None, pairs[np.argsort(widths)])), COLOURS, strict=False):
        stretches = (pairs == pair) | np.roll(pairs == pair, 1)
        label = pair[:LONGEST_LABEL].replace("$", r"\$")  # or matplotlib would read a name as mathematics
        chart.plot(times, np.where(stretches, widths, np.nan), color=colour, linewidth=2, label=label)
    return chart


def orientation_errors(situation: Situation, task: Task, before: Timeline, timeline: Timeline) -> np.ndarray:
    """How far the tool is turned, rad: from the task's orientation or, if it has none, from the policy's last."""
    if isinstance(task, PoseTask):
        return task.misses(situation.world, timeline.poses)[1]
    wanted = tool_rotation(situation.world, before.poses[-1:])
    traces = (tool_rotation(situation.world, timeline.poses) * wanted).sum(axis=(1, 2))
    return np.arccos(((traces - 1) / 2).clip(-1, 1))


def orientation_chart(
    situation: Situation, tasks: Sequence[Task], before: Timeline, after: Sequence[Timeline]
) -> "Axes":
    """``tasks`` are those of a job's steps, or the one of a reach."""
    poses: dict[int, Task] = {number: task for number, task in enumerate(tasks, 1) if isinstance(task, PoseTask)}
    reference = "the goal's" if poses else "the policy's last"
    chart = new_chart("Orientation error", "time (s)", f"turn from {reference} orientation (rad)")
    for (number, task), colour in zip((poses or {1: tasks[0]}).items(), COLOURS, strict=False):
        if number == 1:
            errors = orientation_errors(situation, task, before, before)
            chart.plot(before.times, errors, "--", color=RED, label="the policy alone")
        label = f"the arm, against step {number}" if len(tasks) > 1 else "the arm"
        for timeline in after:
            chart.plot(timeline.times, orientation_errors(situation, task, before, timeline), color=colour, label=label)
    if poses:
        chart.axhline(situation.settings.reach.turn_tolerance, color=GREY, linestyle=":", label="allowed at a goal")
    return chart


def model_error_chart(timelines: Sequence[Timeline]) -> "Axes":
    chart = new_chart("The model's error, half a second ahead", "time (s)", "worst joint (mrad)")
    for motion in (timeline.motion for timeline in timelines):
        chart.plot(np.array(motion.times) - motion.times[0], 1000 * np.array(motion.model_errors), color=BLUE)
    return chart


def learning_chart(curve: ArrayLike) -> "Axes":
    """``curve`` has each update's cost and critic loss."""
    costs = np.reshape(curve, (-1, 2))[:, 0]
    chart = new_chart("Learning curve", "update", "mean cost of an imagined step")
    chart.plot(np.arange(1, len(costs) + 1), costs, color=BLUE)
    return chart
