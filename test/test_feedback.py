import numpy as np
import pytest
from plant import TICK, Plant, dithered_ramps

from apg_ros.arm.feedback import Obedience, jumped


def verdicts(arm, commands):
    """Each tick's deaf joint, and whether the arm seemed to jump in it, through noise."""
    obedience, random = Obedience(), np.random.default_rng(0)
    for command in commands:
        before = arm.read()
        arm.command(command)
        arm.advance(TICK)
        position = arm.position + random.normal(0, 2e-4, 6)
        obedience.add(position, command)
        yield obedience.deaf_joint(), jumped(before.position, before.velocity, position, 0.0)


@pytest.mark.parametrize("arm", [(0, 1.3, 0), (3, 1, 0), (10, 0.6, 0.1)])
def test_no_working_arm_is_suspected(arm):
    commands = dithered_ramps(30) * (np.arange(1200) % 90 < 70)[:, None]
    assert set(verdicts(Plant(*arm), commands)) == {("", False)}


@pytest.mark.parametrize("gain", [0, -1])
@pytest.mark.parametrize(("speed", "duty", "within"), [(0.2, 1, 0.7), (0.2, 0.5, 0.7), (0.025, 1, 1.7)])
def test_a_joint_that_does_not_follow_is_named_even_if_its_commands_stutter(gain, speed, duty, within):
    commands = [speed * (tick % 4 < 4 * duty) * np.eye(6)[3] for tick in range(round(within / TICK))]
    assert list(verdicts(Plant(gain=gain), commands))[-1][0] == "joint_4"


@pytest.mark.parametrize(("step", "interval"), [(0.08, 0.01), (-0.04, 0.01), (0.2, 0.2)])
def test_a_step_that_no_arm_could_make_is_a_jump(step, interval):
    assert jumped(np.zeros(6), np.full(6, 0.3), 0.3 * interval + step * np.eye(6)[1], interval)
