"""The primitives of MoveIt and URDF, as obstacles. Poses are 4 x 4."""

from collections.abc import Sequence

import numpy as np

from apg_ros.arm.obstacle import Obstacle, Shape
from apg_ros.arm.rotations import pose_matrix, rotation_from_quaternion
from apg_ros.errors import InputError

BOX, SPHERE, CYLINDER, CONE = range(1, 5)  # shape_msgs/SolidPrimitive
KINDS = {"box": BOX, "sphere": SPHERE, "cylinder": CYLINDER, "cone": CONE}
SLAB = 4.0  # m: the side of the cube behind a plane, which is more than the arm can reach across
SHOULDER = np.array([0.0, 0.0, 0.24, 1.0])  # m in base_link: the side of a plane that the arm is on


def moveit_pose(position: np.ndarray, xyzw: np.ndarray) -> np.ndarray:
    """As in MoveIt, four zeros are no rotation."""
    if not np.isfinite([*position, *xyzw]).all():
        raise InputError("it has a pose that is not finite")
    return pose_matrix(position, rotation_from_quaternion(np.roll(xyzw, 1)) if xyzw.any() else np.eye(3))


def primitive(kind: int, dimensions: Sequence[float]) -> Obstacle:
    """About its origin. ``dimensions`` are in ``SolidPrimitive``'s order, m: a height comes before a radius."""
    shape: Shape
    if kind == BOX and len(dimensions) == 3:
        shape, size = "box", np.array(dimensions, float)
    elif kind == SPHERE and dimensions:
        shape, size = "sphere", np.full(3, 2.0 * dimensions[0])
    elif kind in (CYLINDER, CONE) and len(dimensions) >= 2:
        height, radius = dimensions[:2]
        shape, size = "cylinder", np.array([2.0 * radius, 2.0 * radius, height])
    else:
        raise InputError(f"a primitive of type {kind} with the dimensions {dimensions} cannot be used; make it a box")
    if not (np.isfinite(size).all() and size.min() > 0):
        raise InputError(f"it has a {shape} with the dimensions {dimensions}, which must be positive")
    return Obstacle("", shape, np.zeros(3), size)


def half_space(coefficients: Sequence[float], pose: np.ndarray) -> Obstacle:
    """A cube in ``base_link`` with one face on a plane that has ``pose`` there, on the far side from the arm."""
    equation = np.array(coefficients) @ np.linalg.inv(pose)
    if not np.isfinite(equation).all() or not equation[:3].any():
        raise InputError(f"it has a plane with the coefficients {list(coefficients)}")
    equation /= np.copysign(np.linalg.norm(equation[:3]), equation @ SHOULDER)
    normal = equation[:3]
    across = np.linalg.svd(normal[None])[2][1]
    rotation = np.column_stack([across, np.cross(normal, across), normal])
    return Obstacle("", "box", -(equation[3] + SLAB / 2) * normal, np.full(3, SLAB), rotation)
