"""The boxes for a user's mesh, in its own frame. Each mesh is checked, and converted only once."""

from hashlib import sha256
from pathlib import Path

import numpy as np

from apg_ros.arm.obstacle import FARTHEST_OBSTACLE, Obstacle, box_around
from apg_ros.errors import InputError
from apg_ros.files.cell.mesh_formats import check_count, read_triangles
from apg_ros.files.cell.source import about, remembered, version

SMALLEST = 0.003  # m across; less than this was almost surely scaled twice


def file_boxes(
    file: Path, scale: np.ndarray, *, held: bool = False, ask_which_is_up: bool = False
) -> tuple[Obstacle, ...]:
    """``scale`` is along each of the file's axes."""
    with about(file):
        key = version(file), scale.tobytes(), held, ask_which_is_up
        return remembered(key, lambda: triangle_boxes(read_triangles(file, ask_which_is_up) * scale, held))


def triangle_boxes(triangles: np.ndarray, held: bool = False) -> tuple[Obstacle, ...]:
    """``triangles`` is (n, 3 corners, 3), m. If ``held`` it gets one box, since each costs hundreds of spheres."""
    key = sha256(np.ascontiguousarray(triangles)).digest(), held
    return remembered(key, lambda: _boxes(triangles, held))


def _boxes(triangles: np.ndarray, held: bool) -> list[Obstacle]:
    _check(triangles)
    if held:
        return [box_around(triangles.reshape(-1, 3), np.eye(3))]
    from apg_ros.perception.mesh.cover import cover

    return cover(triangles)


def _check(triangles: np.ndarray) -> None:
    if not len(triangles):
        raise InputError("the mesh has no triangles")
    check_count(len(triangles))
    if not np.isfinite(triangles).all():
        raise InputError("the mesh has a vertex that is not finite")
    across = np.ptp(triangles, axis=(0, 1)).max()
    farthest = np.abs(triangles).max()
    if max(across, farthest) > FARTHEST_OBSTACLE:
        raise InputError(
            f"the mesh is {across:.4g} m across, up to {farthest:.4g} m from its origin, and the limit is "
            f"{FARTHEST_OBSTACLE:g} m; if it is in millimetres, scale it by 0.001"
        )
    if across < SMALLEST:
        raise InputError(f"the mesh is only {1000 * across:.2g} mm across; check its scale")
