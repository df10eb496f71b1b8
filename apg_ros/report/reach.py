"""The report of an adaptation or of its trials."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import tool_position
from apg_ros.arm.obstacle import ROUND_AXES, Obstacle
from apg_ros.arm.robot import TICK
from apg_ros.files.motion import Motion
from apg_ros.reach.outcome import FAR, assess
from apg_ros.reach.situation import Situation
from apg_ros.report.chart import BLUE, BROWN, GREEN, GREY, RED, Chart, write_page

MOST_DRAWN = 20  # motions


def write_report(
    file: Path,
    scene_name: str,
    situation: Situation,
    before: np.ndarray,
    motions: Mapping[str, Motion],
    curve: ArrayLike = (),
    notes: Sequence[str] = (),
    before_interval: float = TICK,
) -> None:
    """``before`` holds the poses of the policy alone, ``before_interval`` s apart; ``curve`` is the training's."""
    outcomes = {name: assess(situation, motion) for name, motion in motions.items()}
    drawn = list(motions)[:MOST_DRAWN]
    paths = [tool_position(situation.world, np.array(motions[name].poses))[0] for name in drawn]
    policy_path = tool_position(situation.world, before.copy())[0]
    travel = situation.goal.position - policy_path[0]
    heading = np.arctan2(travel[1], travel[0])
    above = Chart("The tool's path from above", "x (m)", "y (m)", same_scale=True)
    beside = Chart("The tool's path from the side", "towards the goal (m)", "z (m)", same_scale=True)
    for chart, axes in (above, np.eye(3)[:2]), (beside, np.array([[np.cos(heading), np.sin(heading), 0], [0, 0, 1]])):
        across, up = axes
        for obstacle in situation.obstacles:
            x, y = outline(obstacle, axes)
            chart.area(x, y, BROWN, "obstacles")
        chart.line(policy_path @ across, policy_path @ up, RED, "the policy alone")
        for path in paths:
            chart.line(path @ across, path @ up, BLUE, "the arm")
        chart.dots(0, 0, GREY, "base")
        chart.dots(situation.goal.position @ across, situation.goal.position @ up, GREEN, "goal")

    gaps = Chart("Clearance of the whole arm", "time (s)", "least gap (cm)")
    gaps.line(
        before_interval * np.arange(len(before)),
        100 * clearance(situation.world, before.copy(), FAR)[0],
        RED,
        "the policy alone",
    )
    errors = Chart("The model's error, half a second ahead", "time (s)", "worst joint (mrad)")
    for name in drawn:
        times = np.array(motions[name].times) - motions[name].times[0]
        gaps.line(times, 100 * outcomes[name].gaps, BLUE, "the arm")
        errors.line(times, 1000 * np.array(motions[name].model_errors), BLUE)
    charts = [above, beside, gaps, errors]
    if len(updates := np.reshape(curve, (-1, 2))):
        charts.append(Chart("Learning curve", "update", "mean cost of an imagined step"))
        charts[-1].line(np.arange(1, len(updates) + 1), updates[:, 0], BLUE)
    table = [["Motion", "Outcome", "Ticks on which the guard stepped in"]]
    table += [[name, str(outcomes[name]), str(np.count_nonzero(motions[name].verdicts))] for name in motions]
    write_page(file, f"{situation.policy.file.name} in {scene_name}", notes, table, charts)


def outline(obstacle: Obstacle, axes: np.ndarray) -> np.ndarray:
    """The obstacle's shadow on the plane of two ``axes``, (2, corners): its farthest point in each direction."""
    angles = np.linspace(0.01, 2 * np.pi, 48)
    directions = np.column_stack([np.cos(angles), np.sin(angles)]) @ axes @ obstacle.rotation
    farthest = np.sign(directions)
    round_part = ROUND_AXES[obstacle.shape]
    farthest[:, :round_part] = directions[:, :round_part] / (
        np.linalg.norm(directions[:, :round_part], axis=1, keepdims=True) + 1e-12
    )
    return axes @ (obstacle.position + (farthest * obstacle.size / 2) @ obstacle.rotation.T).T
