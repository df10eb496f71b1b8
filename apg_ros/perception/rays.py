"""Which places a depth camera has seen through.

A cloud need not be organised, and nothing is known of the lens. So its rays are sorted by direction into a range image
of our own: a stereographic projection about the mean direction, in which a cone about any ray is a circle.
"""

from math import hypot, sqrt

import numpy as np

from apg_ros.jit import inner_kernel, kernel
from apg_ros.perception.voxels import VOXEL

EXTENT = 1.5  # of the image from its centre, where 1 is a right angle
COARSE = 0.035  # side of the pixels in which rays are counted; a side is about half its angle in rad
FINEST = 0.0035  # the least side of a pixel
RAYS_PER_PIXEL = 6  # so that an empty pixel means no return, and not a gap between two rays
HIT = 0.33  # pixels within which a ray counts as through a place: less than lie between two rays
STILL = 0.002  # m of slack that are as good as none


def seen_through(
    places: np.ndarray, slack: np.ndarray, points: np.ndarray, solid: np.ndarray, viewpoint: np.ndarray
) -> np.ndarray:
    """For each place, whether a measured ray from ``viewpoint`` to one of ``points`` passes through it and beyond.

    What was seen at a place may lie its ``slack`` away, and so all the rays that near must have been measured too, and
    must pass beyond unless they end on the table. ``solid`` says which points are not the table's. All is in m.
    """
    if not len(places):
        return np.zeros(0, bool)
    sample = points[:: len(points) // 1000 + 1] - viewpoint
    ahead = (sample / np.linalg.norm(sample, axis=1, keepdims=True)).sum(axis=0)
    axes = np.linalg.svd(ahead[None])[2].copy()  # the first is along it, one way or the other
    axes[0] *= np.copysign(1, axes[0] @ ahead)
    rays = _project(points, viewpoint, axes)
    counts = _count(rays, COARSE)
    if not counts.any():
        return np.zeros(len(places), bool)
    pixel = max(COARSE * sqrt(RAYS_PER_PIXEL / np.median(counts[counts > 0])), FINEST)
    return _seen_through(_project(np.ascontiguousarray(places), viewpoint, axes), slack, rays, solid, pixel)


@kernel
def _project(points: np.ndarray, viewpoint: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Each point's two coordinates in the image, and its range."""
    projected = np.empty((len(points), 3))
    for index in range(len(points)):
        x = points[index, 0] - viewpoint[0]
        y = points[index, 1] - viewpoint[1]
        z = points[index, 2] - viewpoint[2]
        distance = sqrt(x * x + y * y + z * z)
        divisor = distance + axes[0, 0] * x + axes[0, 1] * y + axes[0, 2] * z
        projected[index, 0] = (axes[1, 0] * x + axes[1, 1] * y + axes[1, 2] * z) / divisor
        projected[index, 1] = (axes[2, 0] * x + axes[2, 1] * y + axes[2, 2] * z) / divisor
        projected[index, 2] = distance
    return projected


@inner_kernel
def _pixel_of(u: float, v: float, pixel: float) -> tuple[int, int]:
    """The row and column; -1 outside the image."""
    if abs(u) < EXTENT and abs(v) < EXTENT:
        return int((u + EXTENT) / pixel), int((v + EXTENT) / pixel)
    return -1, -1


@kernel
def _count(rays: np.ndarray, pixel: float) -> np.ndarray:
    side = int(2 * EXTENT / pixel) + 1
    counts = np.zeros((side, side), np.int32)
    for ray in range(len(rays)):
        row, column = _pixel_of(rays[ray, 0], rays[ray, 1], pixel)
        if row >= 0:
            counts[row, column] += 1
    return counts


@inner_kernel
def _nearest_ray(rays: np.ndarray, first: np.ndarray, following: np.ndarray, u: float, v: float, pixel: float) -> int:
    """The ray through a place in the image, or -1."""
    nearest = -1
    least = HIT * pixel
    top, left = _pixel_of(u - least, v - least, pixel)
    bottom, right = _pixel_of(u + least, v + least, pixel)
    if min(top, bottom) < 0:
        return -1
    for row in range(top, bottom + 1):
        for column in range(left, right + 1):
            ray = first[row, column]
            while ray >= 0:
                apart = hypot(rays[ray, 0] - u, rays[ray, 1] - v)
                if apart < least:
                    nearest = ray
                    least = apart
                ray = following[ray]
    return nearest


@inner_kernel
def _all_beyond(ranges: np.ndarray, u: float, v: float, pixel: float, radius: float, distance: float) -> bool:
    """Whether every pixel within ``radius`` of a place in the image has a range over ``distance``."""
    row, column = _pixel_of(u, v, pixel)
    span = int(radius / pixel) + 1
    if min(row, column) < span or max(row, column) + span >= len(ranges):
        return False
    for down in range(-span, span + 1):
        for across in range(-span, span + 1):
            if hypot(down, across) <= span and ranges[row + down, column + across] <= distance:
                return False
    return True


@kernel
def _seen_through(
    places: np.ndarray, slack: np.ndarray, rays: np.ndarray, solid: np.ndarray, pixel: float
) -> np.ndarray:
    side = int(2 * EXTENT / pixel) + 1
    first = np.full((side, side), -1, np.int32)  # each pixel's rays are a linked list
    following = np.empty(len(rays), np.int32)
    ranges = np.zeros((side, side), np.float32)  # to the nearest solid in each pixel; 0 where nothing was measured
    for ray in range(len(rays)):
        row, column = _pixel_of(rays[ray, 0], rays[ray, 1], pixel)
        if row >= 0:
            free = rays[ray, 2] if solid[ray] else np.inf
            ranges[row, column] = free if first[row, column] < 0 else min(ranges[row, column], free)
            following[ray] = first[row, column]
            first[row, column] = ray
    through = np.zeros(len(places), np.bool_)
    for index in range(len(places)):
        u = places[index, 0]
        v = places[index, 1]
        distance = places[index, 2]
        ray = _nearest_ray(rays, first, following, u, v, pixel)
        if ray >= 0 and rays[ray, 2] > distance + VOXEL and distance > slack[index]:
            radius = slack[index] / distance * (1 + u * u + v * v) / 2
            beyond = distance + slack[index] + VOXEL
            through[index] = slack[index] < STILL or _all_beyond(ranges, u, v, pixel, radius, beyond)
    return through
