"""Obstacles as RViz markers, both ways."""

from math import inf

import numpy as np
from geometry_msgs.msg import Point, Quaternion, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from apg_ros.arm.obstacle import MOST_OBSTACLES, ROUND_AXES, Obstacle, Shape
from apg_ros.arm.robot import BASE_FRAME, TOOL_FRAME
from apg_ros.arm.rotations import quaternion_from_rotation, rotation_from_quaternion
from apg_ros.errors import InputError

SHAPES: dict[int, Shape] = {Marker.CUBE: "box", Marker.SPHERE: "sphere", Marker.CYLINDER: "cylinder"}
LISTS: dict[int, Shape] = {Marker.CUBE_LIST: "box", Marker.SPHERE_LIST: "sphere"}


def check_frame(frame: str, what: str) -> None:
    if frame.lstrip("/") not in ("", BASE_FRAME):
        raise InputError(f"{what} is in the frame '{frame}'; publish it in '{BASE_FRAME}'")


def vector(point: Point | Vector3) -> np.ndarray:
    return np.array([point.x, point.y, point.z])


def point(position: np.ndarray) -> Point:
    x, y, z = map(float, position)
    return Point(x=x, y=y, z=z)


class MarkerScene:
    """The obstacles that RViz would be showing. A marker that cannot be understood is trouble until it goes."""

    def __init__(self) -> None:
        self._shown: dict[tuple[str, int], tuple[list[Obstacle], str, float]] = {}  # solids, trouble, expiry

    def update(self, markers: MarkerArray, now: float) -> None:
        for marker in markers.markers:
            key = marker.ns, marker.id
            if marker.action == Marker.DELETEALL:
                self._shown = {key: shown for key, shown in self._shown.items() if marker.ns and key[0] != marker.ns}
            elif marker.action == Marker.DELETE:
                self._shown.pop(key, None)
            else:
                expiry = now + (marker.lifetime.sec + marker.lifetime.nanosec / 1e9 or inf)
                try:
                    self._shown[key] = _solids(marker), "", expiry
                except InputError as error:
                    self._shown[key] = [], str(error), expiry

    def expire(self, now: float) -> bool:
        """Drop the markers whose lifetime is over, and say whether there were any."""
        over = [key for key, (_, _, expiry) in self._shown.items() if expiry < now]
        for key in over:
            del self._shown[key]
        return bool(over)

    def obstacles(self) -> tuple[tuple[Obstacle, ...], str]:
        """The obstacles, and why they cannot be relied on, if so."""
        shown = [self._shown[key] for key in sorted(self._shown)]
        obstacles = tuple(obstacle for solids, _, _ in shown for obstacle in solids)
        if len(obstacles) > MOST_OBSTACLES:
            return (), f"there are {len(obstacles)} obstacles, and the limit is {MOST_OBSTACLES}"
        return obstacles, next((trouble for _, trouble, _ in shown if trouble), "")


def _solids(marker: Marker) -> list[Obstacle]:
    name = marker.text or f"{marker.ns}/{marker.id}"
    what = f"the obstacle '{name}'"
    held = marker.header.frame_id == TOOL_FRAME
    if not held:
        check_frame(marker.header.frame_id, what)
    shape = (SHAPES | LISTS).get(marker.type)
    if shape is None:
        raise InputError(f"{what} has the marker type {marker.type}; use cubes, spheres, cylinders or their lists")
    if len(marker.points) > MOST_OBSTACLES:
        raise InputError(f"{what} has {len(marker.points)} points, and the limit is {MOST_OBSTACLES}")
    turn, size, origin = marker.pose.orientation, vector(marker.scale), vector(marker.pose.position)
    quaternion = np.array([turn.w, turn.x, turn.y, turn.z])
    offsets = np.array([vector(each) for each in marker.points] if marker.type in LISTS else [np.zeros(3)]).reshape(
        -1, 3
    )
    if not np.isfinite([*quaternion, *size, *origin, offsets.sum()]).all() or size.min() <= 0:
        raise InputError(f"{what} needs a finite pose and a positive scale, not the scale {size.tolist()}")
    # An ellipsoid or an oval cylinder counts as the round one that holds it.
    round_axes = ROUND_AXES[shape]
    size[:round_axes] = size[:round_axes].max(initial=0)
    rotation = rotation_from_quaternion(quaternion) if quaternion.any() else np.eye(3)
    return [Obstacle(name, shape, origin + rotation @ offset, size, rotation, held=held) for offset in offsets]


def obstacle_markers(obstacles: tuple[Obstacle, ...]) -> MarkerArray:
    kinds, markers = {shape: kind for kind, shape in SHAPES.items()}, []
    for number, obstacle in enumerate(obstacles):
        marker = _marker("scene", number, kinds[obstacle.shape], obstacle.size, (0.8, 0.55, 0.25))
        w, x, y, z = map(float, quaternion_from_rotation(obstacle.rotation))
        marker.pose.position, marker.pose.orientation = point(obstacle.position), Quaternion(w=w, x=x, y=y, z=z)
        marker.text = obstacle.name
        markers.append(marker)
    return MarkerArray(markers=markers)


def path_markers(policy_path: np.ndarray, adapted_path: np.ndarray, goal: np.ndarray) -> MarkerArray:
    """The tool's predicted paths, m, and the goal."""
    markers = [_marker("goal", 0, Marker.SPHERE, np.full(3, 0.03), (0.1, 0.7, 0.2))]
    markers[0].pose.position = point(goal)
    for name, path, colour in ("policy", policy_path, (0.85, 0.2, 0.2)), ("adapter", adapted_path, (0.1, 0.4, 0.9)):
        markers.append(_marker(name, 0, Marker.LINE_STRIP, np.array([0.004, 0, 0]), colour))
        markers[-1].points = [point(position) for position in path]
    return MarkerArray(markers=markers)


def _marker(namespace: str, number: int, kind: int, size: np.ndarray, colour: tuple[float, float, float]) -> Marker:
    (x, y, z), (red, green, blue) = map(float, size), colour
    marker = Marker(ns=namespace, id=number, type=kind, scale=Vector3(x=x, y=y, z=z))
    marker.header.frame_id, marker.color = BASE_FRAME, ColorRGBA(r=red, g=green, b=blue, a=0.9)
    return marker
