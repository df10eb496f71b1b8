"""Obstacles and paths as RViz markers."""

from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point, Quaternion, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import BASE_FRAME, TOOL_FRAME
from apg_ros.arm.rotations import quaternion_from_rotation
from apg_ros.ros.marker_scene import SHAPES

KINDS = {shape: kind for kind, shape in SHAPES.items()}


def point(position: np.ndarray) -> Point:
    x, y, z = map(float, position)
    return Point(x=x, y=y, z=z)


def obstacle_markers(obstacles: Sequence[Obstacle]) -> MarkerArray:
    return MarkerArray(markers=[obstacle_marker(each, "scene", number) for number, each in enumerate(obstacles)])


def obstacle_marker(obstacle: Obstacle, namespace: str, number: int) -> Marker:
    marker = _marker(namespace, number, KINDS[obstacle.shape], obstacle.size, (0.8, 0.55, 0.25))
    w, x, y, z = map(float, quaternion_from_rotation(obstacle.rotation))
    marker.pose.position = point(obstacle.position)
    marker.pose.orientation = Quaternion(w=w, x=x, y=y, z=z)
    marker.text = obstacle.name
    if obstacle.held:
        marker.header.frame_id = TOOL_FRAME
        marker.frame_locked = True
    return marker


def path_markers(policy_path: np.ndarray, adapted_path: np.ndarray, goal: np.ndarray) -> MarkerArray:
    """The tool's predicted paths, m, and the goal."""
    markers = [_marker("goal", 0, Marker.SPHERE, np.full(3, 0.03), (0.1, 0.7, 0.2))]
    markers[0].pose.position = point(goal)
    for name, path, colour in ("policy", policy_path, (0.85, 0.2, 0.2)), ("adapter", adapted_path, (0.1, 0.4, 0.9)):
        markers.append(_marker(name, 0, Marker.LINE_STRIP, np.array([0.004, 0, 0]), colour))
        markers[-1].points = [point(position) for position in path]
    return MarkerArray(markers=markers)


def _marker(namespace: str, number: int, kind: int, size: np.ndarray, colour: tuple[float, float, float]) -> Marker:
    x, y, z = map(float, size)
    red, green, blue = colour
    marker = Marker(ns=namespace, id=number, type=kind, scale=Vector3(x=x, y=y, z=z))
    marker.header.frame_id = BASE_FRAME
    marker.color = ColorRGBA(r=red, g=green, b=blue, a=0.9)
    return marker
