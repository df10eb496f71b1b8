"""Rotation matrices to and from the forms in files and messages. Importing SciPy's would slow every start-up."""

import numpy as np
from numpy.typing import ArrayLike


def rotation_from_rpy(rpy: ArrayLike) -> np.ndarray:
    """The rotation matrix of URDF's roll, pitch and yaw, rad, about the fixed x, y and z axes."""
    angles = np.asarray(rpy, float)
    sin_x, sin_y, sin_z = np.sin(angles)
    cos_x, cos_y, cos_z = np.cos(angles)
    about_x = np.array([[1, 0, 0], [0, cos_x, -sin_x], [0, sin_x, cos_x]])
    about_y = np.array([[cos_y, 0, sin_y], [0, 1, 0], [-sin_y, 0, cos_y]])
    about_z = np.array([[cos_z, -sin_z, 0], [sin_z, cos_z, 0], [0, 0, 1]])
    return about_z @ about_y @ about_x


def rotation_from_quaternion(wxyz: np.ndarray) -> np.ndarray:
    w, x, y, z = wxyz / np.linalg.norm(wxyz)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * w * cross + 2 * cross @ cross


def quaternion_from_rotation(rotation: np.ndarray) -> np.ndarray:
    """w, x, y, z."""
    trace = np.trace(rotation)
    axis = (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]]
    # This matrix is 4 q qᵀ, so any row that is not small is a multiple of q.
    outer = np.block([[1 + trace, axis], [axis[:, None], rotation + rotation.T + (1 - trace) * np.eye(3)]])
    row = outer[np.diagonal(outer).argmax()]
    return row / np.linalg.norm(row)


def pose_matrix(position: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """The 4 x 4 matrix of a position and a rotation."""
    matrix = np.eye(4)
    matrix[:3, :3] = rotation
    matrix[:3, 3] = position
    return matrix
