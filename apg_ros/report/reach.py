"""The report of an adaptation or of its trials."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from apg_ros.files.motion import Motion
from apg_ros.reach.situation import Situation
from apg_ros.report import motion_charts
from apg_ros.report.page import write_page
from apg_ros.report.timeline import Timeline, timeline_of
from apg_ros.tasks.step import Step
from apg_ros.tasks.task import PoseTask
from apg_ros.viewer.palette import BLUE, GREEN, ORANGE, RED

MOST_DRAWN = 20  # motions in the charts,
MOST_REPLAYED = 5  # and in the replay; the failures come first
HEADER = ["Motion", "Outcome", "Nearest", "Orientation error at the end", "Ticks on which the guard stepped in"]
KEY = {"the policy alone": RED, "the arm's tool": BLUE, "goal": GREEN, "nearest gap": ORANGE}


@dataclass(frozen=True)
class Story:
    """What a report tells."""

    scene_name: str
    situation: Situation
    steps: Sequence[Step]
    before: Motion  # of the policy alone, towards the first step's goal
    motions: Mapping[str, Motion] = field(default_factory=dict)  # that the arm made, by name
    attempt: Motion | None = None  # the best in the model, if none was good enough for the arm
    curve: ArrayLike = ()  # each update's cost and critic loss
    notes: Sequence[str] = ()


def write_report(file: Path, story: Story) -> None:
    from apg_ros.report.replay import replay_page  # viser is slow to load, and bad input should be refused at once

    situation = story.situation
    before = timeline_of("the policy alone", situation, story.before)
    made = [timeline_of(name, situation, motion) for name, motion in story.motions.items()]
    imagined = [timeline_of("the best attempt in the model", situation, story.attempt)] if story.attempt else []
    after = made + imagined
    drawn = sorted(after, key=lambda timeline: timeline.outcome.solved)[:MOST_DRAWN]

    tasks = [step.task.under(situation.settings.reach) for step in story.steps]
    charts = [
        motion_charts.clearance_chart(before, drawn),
        motion_charts.orientation_chart(situation, tasks, before, drawn),
    ]
    if made:
        charts.append(motion_charts.model_error_chart([each for each in drawn if each in made]))
    if np.size(story.curve):
        charts.append(motion_charts.learning_chart(story.curve))

    table = [HEADER]
    for timeline in before, *after:
        nearest = timeline.narrowest
        turn = motion_charts.orientation_errors(situation, tasks[0], before, timeline)[-1]
        table.append(
            [
                timeline.name,
                str(timeline.outcome),
                f"{timeline.gaps[nearest]}, at {timeline.times[nearest]:.1f} s",
                f"{turn:.3f} rad" if len(tasks) == 1 or timeline not in made else "see the chart",
                str(np.count_nonzero(timeline.motion.verdicts)) if timeline in made else "",
            ]
        )
    notes = [*story.notes, *(_failure(each) for each in drawn[:1] if not each.outcome.solved)]
    if not any(isinstance(task, PoseTask) for task in tasks):
        notes.append(
            "No orientation is asked for, so its error is measured from the one that the policy alone ends in."
        )
    replay = replay_page(situation, before, drawn[:MOST_REPLAYED])
    write_page(file, f"{situation.policy.file.name} in {story.scene_name}", notes, table, charts, replay, KEY)


def _failure(timeline: Timeline) -> str:
    """Where it went wrong."""
    contact = timeline.first_contact
    sample = -1 if contact is None else contact
    x, y, z = timeline.tools[sample]
    return (
        f"Where it failed: {timeline.name} {'stops' if contact is None else 'makes contact'} after "
        f"{timeline.times[sample]:.1f} s, with the tool at ({x:.3f}, {y:.3f}, {z:.3f}) m. "
        f"Nearest there: {timeline.gaps[sample]}. The replay marks the place."
    )
