"""The arm as a camera sees it: which points are its own, and what they say of the camera's calibration."""

import numpy as np
from scipy.optimize import least_squares

from apg_ros.arm.geometry import distance_to
from apg_ros.arm.kinematics import World, pose_links
from apg_ros.jit import kernel

SKIN = 0.004  # m from the collision spheres in to the real arm, on average
AROUND = 0.1  # m from the arm within which a badly placed picture of it is looked for
ON_SKIN = 0.01  # m
MATCH = 0.7  # share of those points that a shift must put on the arm
BETTER = 0.25  # share by which that must exceed what is there without the shift
FEWEST = 40  # voxels
SHORTEST = 0.25  # m that they must span: any small thing could be shifted onto the arm


@kernel
def distances_to_arm(world: World, poses: np.ndarray, points: np.ndarray, within: float) -> np.ndarray:
    """From each point to the arm in whichever of ``poses`` is nearest, m; ``within`` at most."""
    frames = np.zeros((len(world.roots), 3, 4))
    distances = np.full(len(points), within)
    for pose in poses:
        pose_links(world.origins, pose, frames)
        for index in range(len(points)):
            x = points[index, 0]
            y = points[index, 1]
            z = points[index, 2]
            for link in range(len(world.roots)):
                distances[index] = distance_to(world, frames, -1 - link, x, y, z, distances[index])
    return distances


def misplacement(world: World, pose: np.ndarray, points: np.ndarray) -> float:
    """How far from the arm a camera shows it, m, given the voxels ``AROUND`` it; 0 unless that is plain to see."""
    if len(points) < FEWEST:
        return 0.0
    points = points[:: len(points) // 150 + 1]

    def off_skin(shift: np.ndarray) -> np.ndarray:
        return distances_to_arm(world, pose[None], points + shift, 2 * AROUND) + SKIN

    shift = least_squares(off_skin, np.zeros(3), loss="cauchy", f_scale=ON_SKIN, xtol=0.01, max_nfev=12).x
    before, after = (np.abs(off_skin(each)) < ON_SKIN for each in (np.zeros(3), shift))
    if after.mean() < max(MATCH, before.mean() + BETTER) or np.linalg.norm(np.ptp(points[after], axis=0)) < SHORTEST:
        return 0.0
    return float(np.linalg.norm(shift))
