"""The report of an adaptation or of its trials."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import tool_position
from apg_ros.arm.obstacle import ROUND_AXES, Obstacle
from apg_ros.arm.robot import TICK
from apg_ros.files.motion import Motion
from apg_ros.reach.assessment import FAR, assess
from apg_ros.reach.situation import Situation
from apg_ros.report.chart import BLUE, BROWN, GREEN, GREY, RED, new_chart
from apg_ros.report.page import write_page

if TYPE_CHECKING:
    from matplotlib.collections import PolyCollection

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
    above = new_chart("The tool's path from above", "x (m)", "y (m)")
    beside = new_chart("The tool's path from the side", "towards the goal (m)", "z (m)")
    for chart, axes in (above, np.eye(3)[:2]), (beside, np.array([[np.cos(heading), np.sin(heading), 0], [0, 0, 1]])):
        chart.set_aspect("equal", adjustable="datalim")
        if situation.obstacles:
            chart.add_collection(_shadows(situation.obstacles, axes))
        chart.plot(*(axes @ policy_path.T), color=RED, label="the policy alone")
        for path in paths:
            chart.plot(*(axes @ path.T), color=BLUE, label="the arm")
        chart.plot(0, 0, "o", color=GREY, label="base")
        chart.plot(*(axes @ situation.goal.position), "o", color=GREEN, label="goal")

    gaps = new_chart("Clearance of the whole arm", "time (s)", "least gap (cm)")
    policy_gaps = clearance(situation.world, before.copy(), FAR)[0]
    gaps.plot(before_interval * np.arange(len(before)), 100 * policy_gaps, color=RED, label="the policy alone")
    errors = new_chart("The model's error, half a second ahead", "time (s)", "worst joint (mrad)")
    for name in drawn:
        times = np.array(motions[name].times) - motions[name].times[0]
        gaps.plot(times, 100 * outcomes[name].gaps, color=BLUE, label="the arm")
        errors.plot(times, 1000 * np.array(motions[name].model_errors), color=BLUE)
    charts = [above, beside, gaps, errors]
    if len(updates := np.reshape(curve, (-1, 2))):
        learning = new_chart("Learning curve", "update", "mean cost of an imagined step")
        learning.plot(np.arange(1, len(updates) + 1), updates[:, 0], color=BLUE)
        charts.append(learning)
    table = [["Motion", "Outcome", "Ticks on which the guard stepped in"]]
    table += [[name, str(outcomes[name]), str(np.count_nonzero(motions[name].verdicts))] for name in motions]
    write_page(file, f"{situation.policy.file.name} in {scene_name}", notes, table, charts)


def _shadows(obstacles: Sequence[Obstacle], axes: np.ndarray) -> "PolyCollection":
    """All in one, since a scene may have thousands."""
    from matplotlib.collections import PolyCollection

    corners = [outline(obstacle, axes).T for obstacle in obstacles]
    return PolyCollection(corners, color=BROWN, alpha=0.3, label="obstacles")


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
