"""The rotations that are written by hand."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from apg_ros.arm.rotations import quaternion_from_rotation, rotation_from_quaternion, rotation_from_rpy


def test_rotations_agree_with_scipy():
    for turn in Rotation.from_rotvec([[np.pi, 0, 0], [0, 0, 0], *np.random.default_rng(0).normal(0, 2, (20, 3))]):
        wxyz = np.roll(turn.as_quat(), 1)
        assert rotation_from_rpy(turn.as_euler("xyz")) == pytest.approx(turn.as_matrix())
        assert rotation_from_quaternion(wxyz) == pytest.approx(turn.as_matrix())
        assert abs(quaternion_from_rotation(turn.as_matrix()) @ wxyz) == pytest.approx(1)
