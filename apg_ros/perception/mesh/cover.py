"""Covers a mesh, and the inside of its closed solids, with few boxes that leave its hollows free.

Each shell gets a box. The box that stands out most is cut in two, until none stands out too far.
"""

from dataclasses import dataclass, replace

import numpy as np

from apg_ros.arm.obstacle import Obstacle, box_around
from apg_ros.errors import InputError
from apg_ros.perception.mesh.fit import tight_boxes, volume
from apg_ros.perception.mesh.piece import Piece
from apg_ros.perception.mesh.shells import area_vectors, shells
from apg_ros.perception.mesh.solid import Solid
from apg_ros.perception.mesh.surface import offsets_to_each

MOST_BOXES = 400
# How far a probe on a box may be from the solid, m:
OVER_FLAT = 0.003  # over a face that is parallel to the box's
ANYWHERE = 0.01
AT_WORST = 0.03  # once the boxes have run out
PROBE_SPACING = 0.007  # m, so that no point of a box's face is over 5 mm from a probe
PROBES = 7, 300  # along a side, at most: for a first look, and for a close one
FLAT_SHARE = 0.02  # of the probes, that must be over a parallel face for it to count
WALL_SHARE = 0.05  # of all that faces one way, that must lie in one plane to be a wall
BESIDE = 0.0003  # m from a wall at which it is cut off
SLIVER = 0.35  # share of a piece that any other cut leaves on each side, at least
ROUNDING = 1e-6  # m added to each side


@dataclass(frozen=True, eq=False)
class _Excess:
    """Where a box stands out most."""

    distance: float  # m
    probe: np.ndarray  # (3,) m


@dataclass(frozen=True, eq=False)
class _Boxed:
    piece: Piece
    box: Obstacle
    excess: _Excess | None
    shell: int


def cover(triangles: np.ndarray) -> list[Obstacle]:
    """Boxes in the frame of ``triangles``, which is (n, 3 corners, 3), m."""
    poses = []
    boxed = []
    for number, shell in enumerate(shells(triangles)):
        # Along its own axes, a shell's tree and lattice hold the least empty space.
        pose = np.eye(4)
        pose[:3, :3] = tight_boxes(shell.reshape(-1, 3), shell, np.eye(3))[0].rotation
        poses.append(pose)
        boxed.append(_boxed(Piece.whole(shell @ pose[:3, :3]), np.eye(3), number))

    for _ in range(MOST_BOXES - len(boxed)):
        worst = max(boxed, key=_distance)
        if not worst.excess:
            break
        boxed.remove(worst)
        pieces = worst.piece.cut(_cutting_plane(worst.piece, worst.box, worst.excess.probe))
        boxed += [_boxed(piece, worst.box.rotation, worst.shell) for piece in pieces]
    if (distance := max(map(_distance, boxed))) > AT_WORST:
        raise InputError(
            f"too intricate: {MOST_BOXES} boxes around it would still stand {1000 * distance:.0f} mm out; "
            "leave out what the arm cannot reach, or give it as several meshes"
        )

    boxes = []
    for number, pose in enumerate(poses):
        own = [each for each in boxed if each.shell == number]
        joined = _joined([each.box for each in own], own[0].piece.solid)
        boxes += [replace(box, size=box.size + ROUNDING).placed(pose) for box in joined]
    return boxes


def warm_up() -> None:
    """Load the kernels, on a folded sheet. Compiling them would take longer than an input may be missing."""
    cover(0.05 * np.array([[[0, 0, 0], [1, 0, 0], [0, 1, 0]], [[0, 0, 0], [1, 0, 0], [0, 0, 1]]]))


def _boxed(piece: Piece, usual: np.ndarray, shell: int) -> _Boxed:
    least, *others = tight_boxes(piece.points, piece.triangles, usual)
    excess = _excess(least, piece.solid)
    if excess and ANYWHERE < excess.distance < AT_WORST:  # a larger one may have its excess inside the solid
        for box in others:
            if not _excess(box, piece.solid):
                return _Boxed(piece, box, None, shell)
    return _Boxed(piece, least, excess, shell)


def _distance(boxed: _Boxed) -> float:
    return boxed.excess.distance if boxed.excess else 0.0


def _excess(box: Obstacle, solid: Solid) -> _Excess | None:
    """None if the box is tight enough. Only its faces are probed: a hollow that does not reach them is closed."""
    for most in PROBES:
        probes, normals = _probes(box, most)
        offsets = solid.surface.offsets(probes)
        distances = np.linalg.norm(offsets, axis=1)
        over_flat = (distances > OVER_FLAT) & (np.abs((offsets * normals).sum(axis=1)) > 0.9999 * distances)
        far = over_flat | (distances > ANYWHERE)
        far[far] = solid.is_outside(probes[far], steps=1)
        if (distances[far] > ANYWHERE).any() or far.mean() > FLAT_SHARE:
            worst = (distances * far).argmax()
            return _Excess(distances[worst], probes[worst])
    return None


def _probes(box: Obstacle, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Points on a box's faces, at ``most`` so many along a side, and the axis that each one's face is normal to."""
    counts = np.minimum(np.ceil(box.size / PROBE_SPACING).astype(int) + 1, most)
    points = []
    normals = []
    for axis in range(3):
        shape = np.where(np.arange(3) == axis, 2, counts)
        grid = np.indices(shape.tolist()).reshape(3, -1).T / (shape - 1) - 0.5
        points.append(box.position + (grid * box.size) @ box.rotation.T)
        normals.append(np.tile(box.rotation[:, axis], (len(grid), 1)))
    return np.concatenate(points), np.concatenate(normals)


def _cutting_plane(piece: Piece, box: Obstacle, probe: np.ndarray) -> np.ndarray:
    """Through the piece's nearest point to ``probe``: along a wall, if one is there, or else a side of its box."""
    if not len(piece.triangles):
        axis = box.rotation[:, box.size.argmax()]
        return np.append(axis, axis @ box.position)
    offsets = offsets_to_each(piece.triangles, probe)
    offset = offsets[np.linalg.norm(offsets, axis=1).argmin()]
    foot = probe + offset
    vectors = area_vectors(piece.triangles)
    at_foot = vectors[np.linalg.norm(offsets - offset, axis=1) < BESIDE]
    normals = np.vstack([at_foot[at_foot.any(axis=1)], offset])  # the last is for the edge of a sheet
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    normals *= -np.copysign(1, normals @ offset)[:, None]  # towards the probe
    facing_most = np.argsort(normals[:-1] @ offset)[:1]
    for normal in *normals[facing_most], normals[-1]:
        if _is_wall(piece, vectors, foot, normal):
            return np.append(normal, normal @ foot + BESIDE)
    index = (np.abs(offset @ box.rotation) * box.size).argmax()
    axis = box.rotation[:, index]
    reach = (0.5 - SLIVER) * box.size[index]
    return np.append(axis, axis @ box.position + np.clip(axis @ (foot - box.position), -reach, reach))


def _is_wall(piece: Piece, vectors: np.ndarray, foot: np.ndarray, normal: np.ndarray) -> bool:
    """Whether much of the piece lies in that plane, and some before it. ``vectors`` are its ``area_vectors``."""
    heights = piece.points @ normal - foot @ normal
    in_plane = (np.abs(heights[: 3 * len(vectors)]) < BESIDE).reshape(-1, 3).all(axis=1)
    facing = np.abs(vectors @ normal)
    return bool(heights.max() > OVER_FLAT and facing[in_plane].sum() >= WALL_SHARE * facing.sum() - 1e-9)


def _joined(boxes: list[Obstacle], solid: Solid) -> list[Obstacle]:
    """With one box for any two that it fits as tightly, such as a board that a cut along another has gone through."""
    waiting = sorted(boxes, key=volume)
    done = []
    while waiting:
        box = waiting.pop()
        for other in waiting[::-1]:
            if np.linalg.norm(other.position - box.position) > np.linalg.norm(other.size + box.size):
                continue
            both = box_around(np.vstack([box.corners, other.corners]), box.rotation)
            if volume(both) < 1.02 * (volume(box) + volume(other)) and not _excess(both, solid):
                waiting.remove(other)
                waiting.append(both)
                break
        else:
            done.append(box)
    return done
