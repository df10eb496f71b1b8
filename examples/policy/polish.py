"""A repeating skill: the tool points down, and goes round a square with rounded corners, about the goal."""

import numpy as np

from apg_ros.arm.twist import tool_motion

HALF_SIDE, SPEED = 0.09, 0.05  # m, and m/s
PULL, FASTEST_PULL = 1.0, 0.08  # 1/s onto the figure, and m/s


def act(observations):
    """The tool's twist, for rows of joint positions and the goal."""
    tools, jacobians = tool_motion(observations[:, :6], turning=True)
    offsets = tools - observations[:, 6:]
    size = (offsets[:, :2] ** 4).sum(axis=1, keepdims=True) ** 0.25
    outwards = offsets[:, :2] ** 3 + 1e-9
    outwards /= np.linalg.norm(outwards, axis=1, keepdims=True)
    onto = (PULL * np.hstack([(HALF_SIDE - size) * outwards, -offsets[:, 2:]])).clip(-FASTEST_PULL, FASTEST_PULL)
    along = SPEED * np.column_stack([-outwards[:, 1], outwards[:, 0], np.zeros(len(tools))])
    return np.hstack([onto + along, PULL * np.cross(jacobians[:, 3:, -1], [0, 0, -1])])
