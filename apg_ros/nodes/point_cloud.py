"""Reads ``sensor_msgs/PointCloud2``."""

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField

from apg_ros.errors import InputError

MOST_POINTS = 2_500_000  # a full-HD depth picture has 2.1 million
FORMATS = {PointField.FLOAT32: "f4", PointField.FLOAT64: "f8"}


def read_points(cloud: PointCloud2) -> np.ndarray:
    """The points that the camera measured, m in the cloud's own frame. The others are NaN, or zeros."""
    what, fields = f"the cloud in '{cloud.header.frame_id}'", {field.name: field for field in cloud.fields}
    if cloud.width * cloud.height > MOST_POINTS:
        raise InputError(f"{what} has {cloud.width * cloud.height} points, and the limit is {MOST_POINTS}")
    if not cloud.width * cloud.height:
        return np.empty((0, 3))
    if any(axis not in fields or fields[axis].datatype not in FORMATS for axis in "xyz"):
        raise InputError(f"{what} needs the fields x, y and z, as floats in metres")
    shape, strides = (cloud.height, cloud.width), (cloud.row_step or cloud.width * cloud.point_step, cloud.point_step)
    order, points = ">" if cloud.is_bigendian else "<", np.empty((*shape, 3))
    try:
        for column, field in enumerate(fields[axis] for axis in "xyz"):
            points[..., column] = np.ndarray(shape, order + FORMATS[field.datatype], cloud.data, field.offset, strides)
    except (TypeError, ValueError):
        raise InputError(f"{what} holds less data than its width, height and steps say") from None
    points = points.reshape(-1, 3)
    size = np.abs(points) @ np.ones(3)
    if not (measured := np.isfinite(size) & (size > 0)).any():
        raise InputError(f"{what} holds no valid point; is the camera covered?")
    return points[measured]
