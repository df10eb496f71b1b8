"""When a reach is over, in the model and on the arm."""

import numpy as np
import pytest

from apg_ros.arm.twist import tool_motion
from apg_ros.reach.arrival import ARM_STALLING, CLOSING, MODEL_STALLING, SETTLING, TURNING, ArmProgress, ModelProgress
from apg_ros.reach.situation import Situation
from apg_ros.settings import Settings
from apg_ros.tasks.task import PointTask


@pytest.mark.parametrize(("turning", "reviews"), [(False, SETTLING), (True, TURNING)])
def test_a_modelled_arm_finishes_once_it_has_stayed_at_the_goal_or_stood_still(turning, reviews):
    progress = ModelProgress(3, turning)
    velocities = np.array([[0.1], [0.1], [0.0]])
    for review in range(1, reviews + 1):
        passing_through = review % 3 != 0
        progress.review(np.array([True, passing_through, False]), velocities)
        assert progress.arrived.tolist() == [review >= SETTLING, False, False]
        assert progress.finished.tolist() == [review == reviews, False, review >= MODEL_STALLING]


@pytest.mark.parametrize(
    ("settled", "creep", "reviews"), [(True, 0.0, SETTLING), (True, 0.001, CLOSING), (False, 0.0, ARM_STALLING)]
)
def test_a_real_arm_arrives_later_while_it_closes_in_and_is_stuck_if_it_stands_elsewhere(
    policy, settled, creep, reviews
):
    home = policy.robot.home
    situation = Situation(policy, PointTask(tool_motion(home[None])[0][0]), (), Settings())
    progress = ArmProgress()
    for review in range(reviews):
        assert not progress.arrived
        assert not progress.stuck
        pose = home.copy()
        pose[0] += 0.03 - creep * review
        progress.review(situation, None, pose, np.r_[pose, np.zeros(2 * len(pose))][None], settled)
    assert progress.arrived == settled
    assert progress.stuck != settled
