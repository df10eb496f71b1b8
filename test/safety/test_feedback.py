from itertools import product

import numpy as np
import pytest
from plant import TICK, Plant, dithered_ramps

from apg_ros.arm.robot import gen3_lite
from apg_ros.safety.feedback import FollowingCheck, jumped


def verdicts(arm, commands):
    """Each tick's stuck joint, and whether the arm seemed to jump in it, through noise."""
    following, random = FollowingCheck(gen3_lite()), np.random.default_rng(0)
    for command in commands:
        before = arm.read()
        arm.command(command)
        arm.advance(TICK)
        position = arm.position + random.normal(0, 2e-4, 6)
        following.add(position, command)
        yield following.stuck_joint(), jumped(gen3_lite(), before.position, before.velocity, position, 0.0)


@pytest.mark.parametrize("arm", [(3, 1, 0, 1), *product((0, 10), (0.5, 1.5), (0, 0.2), (0.8,))])
def test_no_working_arm_is_suspected(arm):
    """Ramps with pauses, and then steps of every size and length, which have the slow joints turn round for seconds."""
    ramps, random = dithered_ramps(15) * (np.arange(600) % 90 < 70)[:, None], np.random.default_rng(0)
    sizes = random.choice([0.03, 0.06, 0.2, 0.66], (100, 1)) * random.uniform(-1, 1, (100, 6))
    steps = sizes.repeat(random.choice([2, 5, 10, 20, 60], 100), axis=0)
    assert set(verdicts(Plant(*arm), [*ramps, *steps])) == {("", False)}


def test_a_joint_that_is_held_in_full_flight_is_named():
    arm, commands = Plant(10, 0.5, 0.2), [0.3 * np.eye(6)[2]] * 100
    for tick, (stuck, _) in enumerate(verdicts(arm, commands)):
        if tick >= 70:
            arm.gain, arm.velocity, arm.target = 0, np.zeros(6), np.zeros(6)
        assert not (stuck and tick <= 70)
    assert stuck == "joint_3"


@pytest.mark.parametrize("gain", [0, -1])
@pytest.mark.parametrize(("speed", "duty", "within"), [(0.2, 1, 0.7), (0.2, 0.5, 0.7), (0.025, 1, 1.7)])
def test_a_joint_that_does_not_follow_is_named_even_if_its_commands_stutter(gain, speed, duty, within):
    commands = [speed * (tick % 4 < 4 * duty) * np.eye(6)[3] for tick in range(round(within / TICK))]
    assert list(verdicts(Plant(gain=gain), commands))[-1][0] == "joint_4"


@pytest.mark.parametrize(("step", "interval"), [(0.08, 0.01), (-0.04, 0.01), (0.2, 0.2)])
def test_a_step_that_no_arm_could_make_is_a_jump(step, interval):
    assert jumped(gen3_lite(), np.zeros(6), np.full(6, 0.3), 0.3 * interval + step * np.eye(6)[1], interval)
