"""The boxes around a mesh hold all of it, and little else. The truth comes from the shapes that it was made of."""

import numpy as np
import pytest
import trimesh
from meshes import RACK, block, boards, damaged, gaps, moved, pitted, pose_of, subdivided, union

from apg_ros.arm.obstacle import Obstacle
from apg_ros.errors import InputError
from apg_ros.perception.mesh import cover as covering
from apg_ros.perception.mesh.cover import cover
from apg_ros.perception.mesh.surface import Surface

ON_FLAT, ON_CURVED = 0.003, 0.015  # m, as docs/cells.md has them
TURN = pose_of((0.3, -0.2, 0.1), (0.4, -0.9, 2.2))


def solids(boxes, pose):
    return [Obstacle("", "box", np.array(each["position"]), np.array(each["size"])).placed(pose) for each in boxes]


def within(boxes, random, count=300):
    """Points of each box: its corners, some on its faces, and some inside."""
    shares = random.uniform(-0.7, 0.7, (count, 3)).clip(-0.5, 0.5)
    return np.vstack([np.vstack([box.corners, box.position + (shares * box.size) @ box.rotation.T]) for box in boxes])


def on(triangles, random):
    weights = np.vstack([np.eye(3), random.dirichlet(np.ones(3), 5)])
    return (weights @ triangles[:: len(triangles) // 2000 + 1]).reshape(-1, 3)


def test_the_nearest_point_is_that_of_a_search_through_every_triangle():
    random = np.random.default_rng(0)
    triangles, points = random.normal(size=(37, 3, 3)), 2 * random.normal(size=(50, 3))
    each = [trimesh.triangles.closest_point(triangles, np.tile(point, (37, 1))) - point for point in points]
    assert Surface(triangles).distances(points) == pytest.approx(np.linalg.norm(each, axis=2).min(axis=1))


@pytest.mark.parametrize(
    "export",
    [
        lambda _: boards(RACK),
        lambda _: union(RACK),
        lambda _: subdivided(union(RACK), 10_000),
        lambda random: pitted(boards(RACK), random, 8),
        lambda random: pitted(union(RACK), random, 20),
        lambda _: np.concatenate([union(RACK), union(RACK)[:, ::-1]]),
    ],
    ids=["boards", "union", "fine", "pitted boards", "pitted union", "double-sided"],
)
def test_a_rack_becomes_little_more_than_its_boards(export):
    random = np.random.default_rng(0)
    boxes = cover(moved(export(random), TURN).astype(np.float32).astype(float))
    truth = solids(RACK, TURN)
    assert len(boxes) <= 2 * len(RACK)
    assert gaps(boxes, within(truth, random)).max() < 1e-5
    assert gaps(truth, within(boxes, random)).max() < ON_FLAT
    assert all(np.linalg.det(box.rotation) == pytest.approx(1) for box in boxes)


@pytest.mark.parametrize("build", [boards, union])
def test_a_rack_that_has_lost_neighbouring_faces_keeps_the_rest_and_its_hollows(build):
    random = np.random.default_rng(0)
    triangles = damaged(build(RACK), random, missing=0.15)
    boxes = cover(triangles)
    assert gaps(boxes, on(triangles, random)).max() == 0
    assert gaps(boxes, np.array([0, 0, 0.15])) > 0.08


@pytest.mark.parametrize("seed", range(6))
def test_any_union_of_blocks_is_covered_inside_and_out(seed):
    random = np.random.default_rng(seed)
    blocks = [{"size": random.uniform(0.03, 0.3, 3), "position": random.uniform(-0.1, 0.1, 3)} for _ in range(4)]
    pose = pose_of(random.uniform(-1, 1, 3), random.uniform(-3, 3, 3))
    boxes = cover(damaged(moved(union(blocks), pose), random, missing=0))
    assert gaps(boxes, within(solids(blocks, pose), random, 3000)).max() == 0
    assert gaps(solids(blocks, pose), within(boxes, random)).max() < ON_CURVED


@pytest.mark.parametrize("seed", range(2))
def test_any_lumpy_solid_is_covered_inside_and_out(seed):
    random = np.random.default_rng(seed)
    ball = trimesh.creation.icosphere(1)
    vertices = ball.vertices * random.uniform(0.04, 0.08, (len(ball.vertices), 1))
    triangles = damaged(vertices[ball.faces], random, missing=0)
    skin = on(triangles, random)
    inside = [skin * random.random((len(skin), 1)) for _ in range(10)]  # all of it can be seen from its origin
    assert gaps(cover(triangles), np.vstack([skin, *inside])).max() == 0


@pytest.mark.parametrize("seed", range(3))
def test_any_loose_triangles_are_covered(seed):
    random = np.random.default_rng(seed)
    triangles = random.uniform(-0.1, 0.1, (6, 1, 3)) + random.normal(0, 0.04, (6, 3, 3))
    triangles[0, 1] = triangles[0, 0]  # a line
    triangles[1] = triangles[1, 0]  # a point
    assert gaps(cover(triangles), on(triangles, random)).max() == 0


def test_a_ball_and_a_tube_are_followed_to_the_stated_bound():
    random = np.random.default_rng(0)
    ball = np.array(trimesh.creation.icosphere(3, 0.06).triangles)
    boxes = cover(ball)
    assert gaps(boxes, on(ball, random) * random.random((8 * len(ball), 1)) ** 0.3).max() == 0
    assert np.linalg.norm(within(boxes, random), axis=1).max() < 0.06 + ON_CURVED

    tube = np.array(trimesh.creation.annulus(0.1, 0.105, 0.3).triangles)
    boxes = cover(tube)
    radii = np.linalg.norm(within(boxes, random)[:, :2], axis=1)
    assert gaps(boxes, on(tube, random)).max() == 0
    assert 0.1 - ON_CURVED < radii.min() < radii.max() < 0.105 + ON_CURVED


def test_a_bin_of_bare_sheets_is_not_taken_for_a_block_that_has_lost_a_face():
    cube = block([0.3, 0.3, 0.3])
    boxes = cover(cube[cube[..., 2].min(axis=1) < 0])
    assert len(boxes) == 5 and gaps(boxes, np.array([[0, 0, 0], [0, 0, 0.15]])).min() > 0.145


def test_a_low_step_on_a_board_does_not_thicken_all_of_it():
    board = [{"size": [0.4, 0.3, 0.02], "position": [0, 0, 0]}, {"size": [0.05, 0.3, 0.008], "position": [0, 0, 0.013]}]
    assert gaps(cover(union(board)), np.array([0.15, 0, 0.02])) > 0.009


def test_a_mesh_that_needs_too_many_boxes_is_refused(monkeypatch):
    monkeypatch.setattr(covering, "MOST_BOXES", 3)
    with pytest.raises(InputError, match=r"too intricate: 3 boxes .* mm out"):
        cover(union(RACK))
