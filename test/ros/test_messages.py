"""Messages as other people's nodes send them."""

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from apg_ros.arm.robot import gen3_lite
from apg_ros.errors import InputError
from apg_ros.ros.joint_states import JointReader

JOINTS = [f"joint_{number}" for number in range(1, 7)]


def state(milliseconds, position, velocity=(), names=JOINTS):
    header = Header(stamp=Time(sec=100 + milliseconds // 1000, nanosec=milliseconds % 1000 * 1_000_000))
    return JointState(header=header, name=names, position=[float(position)] * len(names), velocity=list(velocity))


def test_only_a_new_state_of_the_whole_arm_counts():
    reader, still = JointReader(gen3_lite()), [0.0] * 6
    assert reader.read(state(100, 0, still), 1.0)
    for message, reason in (
        (state(100, 0, still), "stamps repeat"),
        (state(90, 0, still), "or go back"),
        (state(110, np.nan, still), "position of joint_1 is not a number"),
        (state(110, np.radians(344), still), "from -π to π"),
        (state(110, 0, [5.73] * 6), "give it in rad/s"),
        (state(115, 0, [0.3] * 6), "has the driver hung"),
    ):
        with pytest.raises(InputError, match=reason):
            reader.read(message, 1.1)
    assert reader.read(state(120, 0, [0.0], ["right_finger_bottom_joint"]), 1.4) is None
    assert reader.read(state(-5000, 0, still), 1.5)  # the clock started again


@pytest.mark.parametrize("velocity", [[], [float("nan")] * 6, [0.0] * 6])
def test_a_missing_velocity_is_worked_out(velocity):
    reader = JointReader(gen3_lite())
    first = reader.read(state(0, 0, velocity), 1.0)
    assert (first is None) == (velocity != [0.0] * 6)
    assert reader.read(state(25, 0.005, velocity), 1.03)[1] == pytest.approx(np.full(6, 0.2))
