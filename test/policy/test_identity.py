"""What tells one policy from another. Stored adapters rest on it."""

import numpy as np
import pytest
from policies import linear_policy, python_policy

from apg_ros.policy.policy import Policy


def test_whatever_changes_the_motion_changes_the_identity(tmp_path):
    changes = [
        {},
        {"action": "tool_twist"},
        {"action_clip": 1},
        {"observation_clip": 1},
        {"action_scale": [1, 1, 1, 1, 1, -1]},
        {"observation_scale": {"joint_velocity": 2}},
        {"goal_link": "end_effector_link"},
    ]
    identities = {Policy(linear_policy(tmp_path, np.ones((15, 6)), **keys)).identity for keys in changes}
    assert len(identities) == len(changes)
    assert (
        Policy(linear_policy(tmp_path, np.ones((15, 6)), format="onnx", goal_link="tool_frame")).identity in identities
    )


@pytest.mark.parametrize(
    ("keys", "identity"),
    [
        ({}, "5677aa6f3d2591aa"),
        (
            {
                "action": "tool_twist",
                "action_clip": 1,
                "observation_scale": {"joint_velocity": 2},
                "goal_link": "end_effector_link",
            },
            "b311eeb0834fbe4c",
        ),
        (
            {
                "action": "joint_position_rel",
                "joints": [f"joint_{number}" for number in (2, 1, 3, 4, 6, 5)],
                "default_position": [0, 0.1, 0.2, 0.3, 0.4, 0.5],
                "action_scale": [1, 2, 3, 4, 5, -6],
                "position_gain": 2,
                "rate": 20,
            },
            "5f12745ba0efd916",
        ),
        (
            {
                "observation": ["joint_position", "goal_orientation_wxyz"],
                "observation_clip": 1,
                "unique_quaternion": True,
            },
            "078068778dc9c9a9",
        ),
    ],
)
def test_identities_stay_as_adapters_have_stored_them(tmp_path, keys, identity):
    assert Policy(python_policy(tmp_path, "def act(x): return x[..., :6]", **keys)).identity.startswith(identity)
