"""Both of OctoMap's formats."""

import struct

import numpy as np
import pytest
from meshes import gaps, moved, pose_of
from planning_scenes import octree

from apg_ros.errors import InputError
from apg_ros.perception.octomap import MOST_BOXES, octomap_boxes

HERE = np.eye(4)


def boxes_of(leaves, binary, pose=HERE, resolution=0.02):
    return octomap_boxes(np.array(octree(leaves, binary), np.int8).tobytes(), binary, resolution, pose)


def test_bytes_that_are_written_out_by_the_format_s_rules():
    """Child 7 of the root, 14 times child 0, and then child 1: the second voxel along x from the origin."""
    binary = b"\x00\xc0" + b"\x03\x00" * 14 + b"\x09\x00"  # beside a free child 0
    full = b"".join(struct.pack("<fB", 2.0, children) for children in [0x80, *[1] * 14, 2, 0])
    for data in binary, full:
        (box,) = octomap_boxes(data, data is binary, 0.1, HERE)
        assert box.position == pytest.approx([0.15, 0.05, 0.05]) and box.size == pytest.approx([0.1] * 3)


@pytest.mark.parametrize("binary", [False, True])
def test_just_the_occupied_voxels_are_filled(binary):
    random = np.random.default_rng(0)
    cells = np.indices((6, 6, 6)).reshape(3, -1).T - 3
    odds = random.choice([-2.0, 0.0, 3.5], len(cells))
    leaves = {(*cell, 1): each for cell, each in zip(cells.tolist(), odds, strict=True)}
    pose = pose_of((0.3, 0.1, 0.2), (0.1, 0.2, 0.3))
    boxes = boxes_of(leaves | {(8, 0, -4, 4): 1.0, (8, 4, -4, 4): -1.0, (500, 0, 0, 1): 1.0}, binary, pose)
    assert ((gaps(boxes, moved((cells + 0.5) * 0.02, pose)) < 1e-9) == (odds >= 0)).all()
    assert boxes[-1].size == pytest.approx([0.08] * 3)  # the pruned one; that at 10 m is out of reach
    assert len(boxes) < (odds >= 0).sum() * 0.6


def test_a_map_that_needs_too_many_boxes_gets_coarser_and_loses_nothing():
    cells = 2 * np.indices((9, 9, 9)).reshape(3, -1).T - 7
    leaves = {(*cell, 1): 1.0 for cell in cells.tolist()}
    boxes = boxes_of(leaves, binary=True)
    assert len(boxes) <= MOST_BOXES and gaps(boxes, (cells + 0.5) * 0.02).max() == 0
    with pytest.raises(InputError, match="needs over 500 boxes"):
        boxes_of(leaves, binary=True, resolution=0.05)


@pytest.mark.parametrize("binary", [False, True])
def test_damaged_data_are_refused(binary):
    data = np.array(octree({(1, 2, 3, 1): 1.0}, binary), np.int8).tobytes()
    for damaged in data[:-1], data[:-10], data + data, b"\xff" * 1000, b"\1":
        with pytest.raises(InputError, match="not a whole tree"):
            octomap_boxes(damaged, binary, 0.02, HERE)
