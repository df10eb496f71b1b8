"""Reads RViz markers as obstacles, with RViz's meaning."""

from dataclasses import dataclass, field, replace
from math import inf

import numpy as np
from visualization_msgs.msg import Marker, MarkerArray

from apg_ros.arm.obstacle import MOST_OBSTACLES, ROUND_AXES, Obstacle, Shape
from apg_ros.arm.robot import TOOL_FRAME
from apg_ros.errors import InputError
from apg_ros.nodes.frames import Frames, is_base, rotation, vector
from apg_ros.nodes.topics import seconds
from apg_ros.sensing.track import MEMORY, Track

SHAPES: dict[int, Shape] = {Marker.CUBE: "box", Marker.SPHERE: "sphere", Marker.CYLINDER: "cylinder"}
LISTS: dict[int, Shape] = {Marker.CUBE_LIST: "box", Marker.SPHERE_LIST: "sphere"}


@dataclass
class _Shown:
    marker: Marker
    expiry: float
    track: Track
    solids: list[Obstacle] = field(default_factory=list)
    trouble: str = ""
    placed: float = 0.0  # when the solids were where they say
    moving: bool = False


class MarkerScene:
    """The obstacles that RViz would be showing. A marker that cannot be understood is trouble until it goes."""

    def __init__(self, frames: Frames | None = None) -> None:
        self._frames = frames or Frames()
        self._shown: dict[tuple[str, int], _Shown] = {}

    def update(self, markers: MarkerArray, now: float) -> None:
        before = dict(self._shown)  # tracks outlast the delete-all with which many publishers begin each message
        for marker in markers.markers:
            key = marker.ns, marker.id
            if marker.action == Marker.DELETEALL:
                self._shown = {key: shown for key, shown in self._shown.items() if marker.ns and key[0] != marker.ns}
            elif marker.action == Marker.DELETE:
                self._shown.pop(key, None)
            else:
                expiry = now + (seconds(marker.lifetime) or inf)
                self._shown[key] = _Shown(marker, expiry, before[key].track if key in before else Track())
                self._place(self._shown[key], now)

    def expire(self, now: float) -> bool:
        """Let time pass: lifetimes end, frames move or become known, and silent movers stop. Says if any might have."""
        changed = False
        for key, shown in list(self._shown.items()):
            marker = shown.marker
            framed = not is_base(marker.header.frame_id) and marker.header.frame_id != TOOL_FRAME
            if shown.expiry < now:
                del self._shown[key]
            elif (framed and (shown.trouble or marker.frame_locked)) or (shown.moving and now - shown.placed > MEMORY):
                self._place(shown, now)
            else:
                continue
            changed = True
        return changed

    def obstacles(self, now: float | None = None) -> tuple[tuple[Obstacle, ...], str]:
        """The obstacles, the moving ones carried on to ``now``, and why they cannot be relied on, if so."""
        everything, obstacles = [self._shown[key] for key in sorted(self._shown)], []
        for shown in everything:
            since = now - shown.placed if now and shown.moving else 0.0
            obstacles += [
                replace(each, position=each.position + since * each.velocity) if since else each
                for each in shown.solids
            ]
        return tuple(obstacles), next((shown.trouble for shown in everything if shown.trouble), "")

    def _place(self, shown: _Shown, now: float) -> None:
        try:
            solids, shown.trouble = _solids(shown.marker, self._frames), ""
        except InputError as error:
            solids, shown.trouble = [], str(error)
        if len(solids) == 1 and not solids[0].held:  # a list has no one position to follow
            velocity = shown.track.report(now, solids[0].position)
            solids = [replace(solids[0], velocity=velocity)] if velocity.any() else solids
        shown.solids, shown.placed, shown.moving = solids, now, bool(solids and solids[0].velocity.any())


def _solids(marker: Marker, frames: Frames) -> list[Obstacle]:
    name = marker.text or f"{marker.ns}/{marker.id}"
    what, held = f"the obstacle '{name}'", marker.header.frame_id == TOOL_FRAME
    shape = SHAPES.get(marker.type) or LISTS.get(marker.type)
    if shape is None:
        raise InputError(f"{what} has the marker type {marker.type}; use cubes, spheres, cylinders or their lists")
    if len(marker.points) > MOST_OBSTACLES:
        raise InputError(f"{what} has {len(marker.points)} points, and the limit is {MOST_OBSTACLES}")
    turn, size, origin = rotation(marker.pose.orientation), vector(marker.scale), vector(marker.pose.position)
    offsets = [vector(each) for each in marker.points] if marker.type in LISTS else [np.zeros(3)]
    if not np.isfinite(turn.sum() + (size + origin + sum(offsets)).sum()) or size.min() <= 0:
        raise InputError(f"{what} needs a finite pose and a positive scale; its scale is {size.tolist()}")
    if not held and not is_base(marker.header.frame_id):
        frame_turn, frame_origin = frames.placement(marker.header, what, latest=marker.frame_locked)
        turn, origin = frame_turn @ turn, frame_origin + frame_turn @ origin
    # An ellipsoid or an oval cylinder counts as the round one that holds it.
    size[: ROUND_AXES[shape]] = size[: ROUND_AXES[shape]].max(initial=0)
    return [Obstacle(name, shape, origin + turn @ offset, size, turn, held=held) for offset in offsets]
