"""Tells the object between the fingers from its neighbours, among the boxes that cover what a camera has seen.

Those boxes are padded for the camera's error, which would leave the fingers no room. The goal has come from the same
camera, as like as not, so the object itself needs no padding. All else keeps it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from apg_ros.arm.obstacle import UP, Obstacle
from apg_ros.arm.packed import packed

HALF_OPENING = 0.055  # m from tool_frame to each open finger, along its x axis
AT_THE_TOOL = 0.04  # m from tool_frame within which some of the object must show
ADJOINING = 0.02  # m between two boxes of one object
FARTHEST = 0.25  # m from tool_frame that the object may reach
STANDING = 0.04  # m above the table within which its foot may be hidden, since a cloud is cut off above that
SEEN = "the object that a camera saw"


def between_fingers(obstacles: Sequence[Obstacle], position: np.ndarray, rotation: np.ndarray) -> list[Obstacle]:
    """The camera's boxes that make up the object that a tool at ``position``, m, and ``rotation`` would close on."""
    given = packed(obstacles)
    distances = np.linalg.norm(given.table["position"] - position, axis=1)
    near = given.where(given.table["seen"] & (distances < FARTHEST))
    if not near:
        return []
    lows, highs = _bounds([bare(each) for each in near], position, rotation)
    reach = np.maximum(-lows, highs)
    fits = (reach[:, 0] < HALF_OPENING) & (reach.max(axis=1) < FARTHEST)
    chosen = fits & (np.linalg.norm(np.clip(0, lows, highs), axis=1) < AT_THE_TOOL)
    adjoining = (np.maximum(lows[:, None] - highs, lows - highs[:, None]) < ADJOINING).all(axis=2)
    while (more := fits & ~chosen & adjoining[chosen].any(axis=0)).any():
        chosen |= more
    return [each for each, taken in zip(near, chosen, strict=True) if taken]


def bare(box: Obstacle) -> Obstacle:
    """Without its padding."""
    return replace(box, size=np.maximum(box.size - 2 * box.padding, 0.001), padding=0.0)


def as_one(
    boxes: Sequence[Obstacle], position: np.ndarray, rotation: np.ndarray, table: float, padding: float
) -> Obstacle:
    """One upright box around ``boxes``, to be carried by that tool. ``table``, its height, and ``padding`` are in m.

    Its far side is hidden from the camera, so it is taken to reach as far beyond the tool as before it.
    """
    level = np.cross(UP, rotation[:, np.abs(rotation[2, :2]).argmin()])
    level /= np.linalg.norm(level)
    axes = np.column_stack([level, np.cross(UP, level), UP])
    lows, highs = _bounds([bare(each) for each in boxes], position, axes)
    half = np.maximum(-lows, highs).max(axis=0)[:2] + padding
    bottom = position[2] + lows[:, 2].min()
    bottom = table if bottom < table + STANDING else bottom
    top = position[2] + highs[:, 2].max() + padding
    centre = np.r_[position[:2], (bottom + top) / 2]
    return Obstacle(SEEN, "box", centre, np.r_[2 * half, top - bottom], axes, seen=True, padding=padding)


def boxes_in(obstacles: Sequence[Obstacle], volume: Obstacle) -> list[Obstacle]:
    """The camera's boxes whose points all lie in the box ``volume``."""
    near = [each for each in obstacles if each.seen and np.linalg.norm(each.position - volume.position) < FARTHEST]
    if not near:
        return []
    lows, highs = _bounds([bare(each) for each in near], volume.position, volume.rotation)
    inside = (np.maximum(-lows, highs) < volume.size / 2 + ADJOINING / 2).all(axis=1)
    return [each for each, taken in zip(near, inside, strict=True) if taken]


def _bounds(boxes: Sequence[Obstacle], origin: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest corner of each box's bounding box, m in the frame with that origin and those axes."""
    centres = (np.array([each.position for each in boxes]) - origin) @ axes
    halves = np.array([np.abs(axes.T @ each.rotation) @ each.size / 2 for each in boxes])
    return centres - halves, centres + halves
