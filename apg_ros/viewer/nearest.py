"""The least gap around the arm: how wide it is, what it lies between, and where."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from apg_ros.arm.gaps import link_gaps, narrowest
from apg_ros.arm.geometry import METRES_PER_RADIAN
from apg_ros.arm.kinematics import link_frames, tool_pose
from apg_ros.arm.obstacle import ROUND_AXES, Obstacle
from apg_ros.arm.robot import Robot
from apg_ros.arm.world import ITS_LIMIT, Grip, build_world, fixtures
from apg_ros.reach.assessment import FAR
from apg_ros.settings import CellSettings, Settings

PROJECTIONS = 8  # from one solid to the other and back, to find where they are nearest


@dataclass(frozen=True)
class Gap:
    width: float  # m, negative in an overlap, and FAR at most
    between: str  # such as "forearm_link and 'shelf'"; empty if nothing is near

    def __str__(self) -> str:
        if not self.between:
            return f"nothing within {100 * FAR:g} cm"
        if self.between.endswith(ITS_LIMIT):
            return f"{self.width / METRES_PER_RADIAN:.2f} rad between {self.between}"
        if self.width < 0:
            return f"an overlap of {-100 * self.width:.1f} cm between {self.between}"
        return f"{100 * self.width:.1f} cm between {self.between}"


class Surroundings:
    """The arm among ``obstacles``, with its gripper at ``closure``, from 0, open, to 1, closed."""

    def __init__(self, robot: Robot, obstacles: Sequence[Obstacle], cell: CellSettings, closure: float) -> None:
        self.obstacles = obstacles
        self.world = build_world(robot, obstacles, Settings(cell=cell), grip=Grip(closure))
        self._robot = robot
        self._closure = closure
        solids = (*fixtures(cell), *obstacles)
        self._standing = [each for each in solids if not each.held]
        self.held = [each for each in solids if each.held]

    def gap(self, pose: np.ndarray) -> Gap:
        """As the guard measures it at ``pose``, rad: from the collision spheres."""
        return Gap(*narrowest(self._robot, self.world, self.obstacles, pose, FAR))

    def ends(self, pose: np.ndarray) -> np.ndarray | None:
        """The two ends of that gap, m in ``base_link``; None unless it is to an obstacle or the table."""
        gaps = link_gaps(self.world, pose.copy(), FAR)
        if gaps.min() >= FAR or gaps.min() > self.gap(pose).width + 1e-9:
            return None
        row, link = divmod(int(gaps.argmin()), gaps.shape[1])
        obstacle = self._standing[row]
        if link == len(self._robot.links):
            tool = tool_pose(self.world, pose)
            pairs = [_nearest_points(each.released(*tool), obstacle) for each in self.held]
            return min(pairs, key=lambda pair: float(np.linalg.norm(pair[0] - pair[1])))
        frame = link_frames(self.world, pose[None].copy())[0, link]
        spheres = self._robot.spheres(self._closure)[link]
        centres = spheres[:, :3] @ frame[:, :3].T + frame[:, 3]
        feet = nearest_point(obstacle, centres)
        distances = np.linalg.norm(feet - centres, axis=1)
        best = (distances - spheres[:, 3]).argmin()
        share = spheres[best, 3] / max(distances[best], spheres[best, 3])
        return np.array([centres[best] + share * (feet[best] - centres[best]), feet[best]])


def nearest_point(obstacle: Obstacle, points: np.ndarray) -> np.ndarray:
    """The point of a solid that is nearest to each of ``points``, m."""
    local = (points - obstacle.position) @ obstacle.rotation
    half = obstacle.size / 2
    round_axes = ROUND_AXES[obstacle.shape]
    radial = np.linalg.norm(local[..., :round_axes], axis=-1, keepdims=True)
    local[..., :round_axes] *= half[0] / np.maximum(radial, half[0])
    return obstacle.position + local.clip(-half, half) @ obstacle.rotation.T


def _nearest_points(first: Obstacle, second: Obstacle) -> np.ndarray:
    on_first = first.position
    for _ in range(PROJECTIONS):
        on_second = nearest_point(second, on_first)
        on_first = nearest_point(first, on_second)
    return np.array([on_first, on_second])
