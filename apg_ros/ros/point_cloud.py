"""Reads ``sensor_msgs/PointCloud2``."""

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField

from apg_ros.errors import InputError

MOST_POINTS = 2_500_000  # a full-HD depth picture has 2.1 million
NEAREST = 0.02  # m: no depth camera measures a point that is nearer,
FARTHEST = 10.0  # or further than this
FEWEST = 0.001  # share of a cloud's points that must be valid: a covered camera still gives a few specks
IN_RANGE = 0.05  # share of the valid ones that must be at a likely distance
FORMATS = {PointField.FLOAT32: "f4", PointField.FLOAT64: "f8"}


def read_points(cloud: PointCloud2) -> np.ndarray:
    """The points that the camera measured, m in the cloud's own frame. The others are NaN, zeros, or absurdly far.

    Raises ``InputError`` for a cloud that shows nothing: an empty cell still has a table, and a blind camera does not.
    """
    what = f"the cloud in '{cloud.header.frame_id}'"
    fields = {field.name: field for field in cloud.fields}
    if cloud.width * cloud.height > MOST_POINTS:
        raise InputError(f"{what} has {cloud.width * cloud.height} points, and the limit is {MOST_POINTS}")
    if not cloud.width * cloud.height:
        raise InputError(f"{what} is empty, with {cloud.width} x {cloud.height} points; is the camera covered?")
    if any(axis not in fields or fields[axis].datatype not in FORMATS for axis in "xyz"):
        raise InputError(f"{what} needs the fields x, y and z, as floats in metres")
    shape = (cloud.height, cloud.width)
    strides = (cloud.row_step or cloud.width * cloud.point_step, cloud.point_step)
    order = ">" if cloud.is_bigendian else "<"
    points = np.empty((*shape, 3))
    try:
        for column, field in enumerate(fields[axis] for axis in "xyz"):
            points[..., column] = np.ndarray(shape, order + FORMATS[field.datatype], cloud.data, field.offset, strides)
    except (TypeError, ValueError):
        raise InputError(f"{what} holds less data than its width, height and steps say") from None
    return _measured(points.reshape(-1, 3), what)


def _measured(points: np.ndarray, what: str) -> np.ndarray:
    squares = np.einsum("ij,ij->i", points, points)
    valid = np.isfinite(squares) & (squares > 0)
    if valid.sum() <= FEWEST * len(points):
        count = f"only {valid.sum()} valid points" if valid.any() else "no valid point"
        raise InputError(f"{what} holds {count} among {len(points)}; is the camera covered?")
    measured = (squares > NEAREST**2) & (squares < FARTHEST**2)
    if measured.sum() < IN_RANGE * valid.sum():
        usual = np.sqrt(np.median(squares[valid]))
        cause = "is it in millimetres? It must be in metres" if usual > NEAREST else "is the camera covered?"
        raise InputError(f"{what} has its points {usual:.4g} m away, and not {NEAREST:g} to {FARTHEST:g} m; {cause}")
    return points[measured]
