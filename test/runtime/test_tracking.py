"""Goals that move and published trajectories, on ``Adapter`` and the embedded simulator."""

from pathlib import Path

import numpy as np
import pytest
from support import POLICY, ROOT

from apg_ros import Adapter, InputError
from apg_ros.arm.robot import TICK
from apg_ros.arm.twist import tool_motion
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.files.document import Entry
from apg_ros.files.scene import parse_obstacles
from apg_ros.settings import SimSettings

START = np.array([-0.6, -0.5, 1.3, 1.571, 1.3, 1.4])
POST = {"name": "post", "shape": "cylinder", "position": [0.38, 0, 0.17], "radius": 0.03, "height": 0.34}


class Cell:
    def __init__(self, adapter, obstacles):
        self.adapter = adapter
        self.arm = MujocoArm(parse_obstacles(Entry(Path(), "", obstacles)), SimSettings())
        self.arm.reset(START)
        adapter.set_obstacles(obstacles)

    def tick(self):
        self.reading = reading = self.arm.read()
        assert not reading.contacts
        self.arm.command(self.adapter.step(reading.position, reading.velocity))
        self.arm.advance(TICK)
        return tool_motion(reading.position[None])[0][0]

    def until_arrived(self):
        for _ in range(800):
            self.tick()
            if self.adapter.status == "arrived":
                return
        raise AssertionError(self.adapter.reason)


def lags(obstacles, orientation=None):
    """Behind a goal that moves at 5 cm/s for 11 s. The arm never stops, and arrives once the goal does."""
    with Adapter(POLICY, blocking=True) as adapter:
        cell, found = Cell(adapter, obstacles), []
        adapter.set_goal([0.38, -0.22, 0.2], orientation)
        cell.until_arrived()
        for tick in range(440):
            goal = np.array([0.38, -0.22 + 0.05 * tick * TICK, 0.2])
            adapter.set_goal(goal, orientation)
            found.append(np.linalg.norm(cell.tick() - goal))
            assert tick < 10 or adapter.status == "moving"
        cell.until_arrived()
    return np.array(found)


def test_a_moving_goal_is_followed_past_a_post():
    own, past = lags([]), lags([POST])
    assert own.max() < 0.04 < past.max()
    assert np.abs(past - own)[-40:].max() < 0.01


def test_the_arm_goes_round_a_tall_post_before_the_goal_comes_out_behind_it():
    tall = POST | {"position": [0.38, 0, 0.25], "height": 0.5}
    assert np.abs(lags([tall]) - lags([]))[-80:].max() < 0.01


def test_a_moving_pose_is_followed_by_a_policy_that_knows_nothing_of_orientation():
    # Pointing down, the tool cannot reach the far end of the line.
    assert lags([], [0, 0.707, -0.707, 0])[100:320].max() < 0.01


@pytest.fixture
def following():
    with Adapter(ROOT / "examples/policy/trajectory.yaml", blocking=True) as adapter:
        yield adapter


def test_a_trajectory_is_followed_round_a_post_until_it_falls_silent(following):
    cell, times = Cell(following, [POST]), 0.1 * np.arange(21)

    def wanted(time):
        return START + np.outer(0.15 * time - 0.15 * (1 - np.exp(-time)), np.eye(6)[0])

    errors = []
    for tick in range(500):
        if tick % 20 == 0:
            following.set_trajectory(times, wanted(tick * TICK + times))
        errors.append(np.linalg.norm(cell.tick() - tool_motion(wanted(np.array([tick * TICK])))[0][0]))
    assert max(errors[:20] + errors[-40:]) < 0.005 and max(errors) > 0.04
    for _ in range(90):
        cell.tick()
    assert following.status == "waiting" and np.abs(cell.reading.velocity).max() < 1e-6


@pytest.mark.parametrize(
    ("times", "positions", "message"),
    [([0, 0], [START] * 2, "must rise"), ([1], [np.degrees(START)], "in radians"), ([1], [START[:5]], "6 positions")],
)
def test_a_bad_trajectory_is_refused_and_stops_the_arm(following, times, positions, message):
    cell = Cell(following, [])
    following.set_trajectory([2], [START + 0.1])
    cell.tick()
    assert following.status == "moving"
    with pytest.raises(InputError, match=message):
        following.set_trajectory(times, positions)
    assert following.status == "waiting"
