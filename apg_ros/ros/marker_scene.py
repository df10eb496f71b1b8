"""Reads RViz markers as obstacles. Unlike RViz, it drops none without evidence that it has gone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf

import numpy as np
from visualization_msgs.msg import Marker

from apg_ros.arm.obstacle import MOST_OBSTACLES, ROUND_AXES, Obstacle, Shape, as_parts
from apg_ros.arm.robot import GRIPPER_FRAMES, TOOL_FRAME, WORLD_FRAME
from apg_ros.arm.rotations import pose_matrix
from apg_ros.errors import InputError
from apg_ros.files.cell.mesh import file_boxes, triangle_boxes
from apg_ros.files.cell.source import about, find
from apg_ros.perception.senders import Clues, Origin, Senders, owns
from apg_ros.perception.track import MEMORY, Track
from apg_ros.ros.frames import Frames, is_base, rotation, stamp_of, tool_in_gripper, vector
from apg_ros.ros.topics import seconds

SHAPES: dict[int, Shape] = {Marker.CUBE: "box", Marker.SPHERE: "sphere", Marker.CYLINDER: "cylinder"}
LISTS: dict[int, Shape] = {Marker.CUBE_LIST: "box", Marker.SPHERE_LIST: "sphere"}
MESHES = Marker.MESH_RESOURCE, Marker.TRIANGLE_LIST
ARROW_STRIP = 12  # which Jazzy's first messages do not name
LABELS = Marker.TEXT_VIEW_FACING, Marker.ARROW, ARROW_STRIP, Marker.LINE_STRIP
OUTLINES = Marker.LINE_LIST, Marker.POINTS  # beside solids they adorn them; alone, they may be all that shows of one
STOP = "STOP: "  # a text that begins so is no label: it stops the arm, and gives the reason
GRACE = 0.5  # s past a marker's lifetime in which its publisher may yet speak, before the arm is stopped
IDENTITY = np.eye(4)

Key = tuple[str, int]  # a namespace and an id


@dataclass(frozen=True)
class Report:
    """One array of markers."""

    markers: Sequence[Marker]
    came: float  # s
    number: int | None = None  # in its publisher's count
    publishers: int = 1  # that the topic had had by then
    points: Mapping[int, np.ndarray] = field(default_factory=dict)  # by a marker's index, in place of its own


@dataclass
class _Shown:
    """One marker that is in force, and what has been worked out about it."""

    marker: Marker
    origin: Origin
    came: float
    expiry: float
    track: Track
    points: np.ndarray | None  # (n, 3), in place of the marker's own
    solids: list[Obstacle] = field(default_factory=list)
    trouble: str = ""
    frame: np.ndarray | None = None  # the pose that its frame had,
    placed: float = 0.0  # and the time, when the solids were where they say
    moving: bool = False


class MarkerScene:
    """The obstacles that markers describe. One that cannot be understood is trouble until it goes. Times are in s."""

    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self._senders = Senders()
        self._shown: dict[Key, list[_Shown]] = {}  # all that one array gave under one id

    def update(self, reports: Sequence[Report]) -> None:
        """Take in some arrays, in order. Only what is left of them is placed, or a slow reader would fall behind."""
        for report in reports:
            self._apply(report)
        for shown in self._everything():
            if shown.frame is None and not shown.trouble:
                self._place(shown, shown.came)

    def expire(self, now: float) -> None:
        """Let time pass: frames move or become known, and silent movers stop.

        A marker's lifetime ends only once its publisher has outlived it, for one that dies sends no more either.
        """
        self._keep(lambda shown: shown.expiry > now or self._senders.last_heard(shown.origin.sender) < shown.expiry)
        for shown in self._everything():
            if shown.trouble or _follows_its_frame(shown.marker) or _has_stopped(shown, now):
                self._place(shown, now)

    def forget(self, now: float) -> None:
        """Drop the markers whose lifetime has ended in silence."""
        self._keep(lambda shown: shown.expiry > now)

    def shift(self, by: float) -> None:
        """The clock has jumped ``by`` s."""
        self._senders.shift(by)
        for shown in self._everything():
            shown.came += by
            shown.expiry += by
            shown.placed += by

    def obstacles(self, now: float) -> tuple[tuple[Obstacle, ...], str]:
        """The obstacles, the moving ones carried on to ``now``, and why they cannot be relied on, if so."""
        obstacles = list[Obstacle]()
        trouble = ""
        for shown in self._everything():
            since = now - shown.placed if shown.moving else 0.0
            obstacles += [
                replace(each, position=each.position + since * each.velocity) if since else each
                for each in shown.solids
            ]
            trouble = trouble or shown.trouble or _silence(shown, now)
        return tuple(obstacles), trouble

    def _everything(self) -> list[_Shown]:
        return [shown for key in sorted(self._shown) for shown in self._shown[key]]

    def _keep(self, stays: Callable[[_Shown], bool]) -> None:
        kept = {key: list(filter(stays, group)) for key, group in self._shown.items()}
        self._shown = {key: group for key, group in kept.items() if group}

    def _apply(self, report: Report) -> None:
        added = [marker for marker in report.markers if marker.action not in (Marker.DELETE, Marker.DELETEALL)]
        clues = Clues(
            number=report.number,
            publishers=report.publishers,
            keys=frozenset((marker.ns, marker.id) for marker in added),
            fleeting=all(seconds(marker.lifetime) > 0 for marker in added),
            clears=any(map(clears, report.markers)),
        )
        origin = self._senders.identify(clues, report.came)
        has_solids = any(marker.type in (*SHAPES, *LISTS, *MESHES) for marker in added)
        before = dict(self._shown)  # tracks outlast the DELETEALL with which many publishers begin each array
        for index, marker in enumerate(report.markers):
            key = marker.ns, marker.id
            if clears(marker):
                self._keep(lambda shown: not owns(origin.sender, shown.origin, shown.marker.ns, report.came))
            elif marker.action == Marker.DELETEALL:
                self._shown = {key: group for key, group in self._shown.items() if key[0] != marker.ns}
            elif marker.action == Marker.DELETE:
                self._shown.pop(key, None)
            elif not _is_adornment(marker, has_solids):
                self._add(marker, origin, report.came, before.get(key, []), report.points.get(index))

    def _add(
        self, marker: Marker, origin: Origin, came: float, earlier: list[_Shown], points: np.ndarray | None
    ) -> None:
        """It replaces what ``earlier`` arrays gave under its id, and joins what its own array did."""
        key = marker.ns, marker.id
        if key not in self._shown or self._shown[key][0].origin is not origin:
            self._shown[key] = []
        group = self._shown[key]
        track = earlier[len(group)].track if len(group) < len(earlier) else Track()
        lifetime = seconds(marker.lifetime)
        expiry = came + lifetime if lifetime > 0 else inf
        group.append(_Shown(marker, origin, came, expiry, track, points))

    def _place(self, shown: _Shown, now: float) -> None:
        try:
            frame = self._frame_of(shown)
            unmoved = shown.frame is not None and np.array_equal(frame, shown.frame)
            if unmoved and not (shown.trouble or _has_stopped(shown, now)):
                return
            solids = _mesh(shown, frame) if shown.marker.type in MESHES else _solids(shown.marker, frame)
        except InputError as error:
            shown.trouble = str(error)
            shown.moving = False
            return
        is_one_thing = len(solids) == 1 or shown.marker.type in MESHES  # a list has no one position to follow
        if is_one_thing and not solids[0].held:
            # By its origin, since a mesh that is made anew has other parts.
            origin = _pose(shown.marker, frame)[:3, 3] if shown.marker.type in MESHES else solids[0].position
            velocity = shown.track.report(now, origin)
            solids = [replace(each, velocity=velocity) for each in solids] if velocity.any() else solids
        shown.solids = solids
        shown.frame = frame
        shown.placed = now
        shown.trouble = ""
        shown.moving = bool(solids and solids[0].velocity.any())

    def _frame_of(self, shown: _Shown) -> np.ndarray:
        """The pose of a marker's frame: in ``tool_frame`` if the arm holds it, and else in ``base_link``."""
        marker = shown.marker
        frame = shown.marker.header.frame_id.lstrip("/")
        if is_base(frame) or frame == TOOL_FRAME:
            return IDENTITY
        if _is_held(marker):
            return np.linalg.inv(tool_in_gripper(self._frames.robot))
        if _follows_its_frame(marker):
            return self._frames.placement(frame, None, _what(marker))
        if shown.frame is not None:
            return shown.frame
        return self._frames.placement(frame, stamp_of(marker.header) or shown.came, _what(marker))


def clears(marker: Marker) -> bool:
    """Whether it asks for all of its publisher's markers to be deleted."""
    return marker.action == Marker.DELETEALL and not marker.ns


def _is_adornment(marker: Marker, beside_solids: bool) -> bool:
    return (marker.type in LABELS and not marker.text.startswith(STOP)) or (marker.type in OUTLINES and beside_solids)


def _is_held(marker: Marker) -> bool:
    frame = marker.header.frame_id.lstrip("/")
    return frame == TOOL_FRAME or (frame in GRIPPER_FRAMES and marker.frame_locked)


def _follows_its_frame(marker: Marker) -> bool:
    """One in ``world`` always does, since tf may say only later that the base stands elsewhere."""
    return marker.frame_locked or marker.header.frame_id.lstrip("/") == WORLD_FRAME


def _has_stopped(shown: _Shown, now: float) -> bool:
    return shown.moving and now - shown.placed > MEMORY


def _name(marker: Marker) -> str:
    return marker.text or f"{marker.ns}/{marker.id}"


def _what(marker: Marker) -> str:
    return f"the obstacle '{_name(marker)}'"


def _silence(shown: _Shown, now: float) -> str:
    if now < shown.expiry + GRACE:
        return ""
    return (
        f"{_what(shown.marker)} had a lifetime of {seconds(shown.marker.lifetime):g} s, and its publisher has fallen"
        " silent; one that sees nothing must send empty arrays. If the obstacle has gone, call apg_adapter/forget"
    )


def _pose(marker: Marker, frame: np.ndarray) -> np.ndarray:
    return frame @ pose_matrix(vector(marker.pose.position), rotation(marker.pose.orientation))


def _mesh(shown: _Shown, frame: np.ndarray) -> list[Obstacle]:
    marker = shown.marker
    pose = _pose(marker, frame)
    scale = vector(marker.scale)
    held = _is_held(marker)
    with about(_what(marker)):
        if not np.isfinite(pose.sum() + scale.sum()) or not scale.all():
            raise InputError(f"it needs a finite pose, and a scale such as 1, 1, 1; its scale is {scale.tolist()}")
        if marker.type == Marker.MESH_RESOURCE:
            boxes = file_boxes(find(marker.mesh_resource, None), scale, held=held)
        else:
            points = (
                np.array([(each.x, each.y, each.z) for each in marker.points]) if shown.points is None else shown.points
            )
            if len(points) % 3:
                raise InputError(f"it has {len(points)} points; give three for each triangle")
            boxes = triangle_boxes(points.reshape(-1, 3, 3) * scale, held)
    return as_parts(_name(marker), [replace(box.placed(pose), held=held) for box in boxes])


def _solids(marker: Marker, frame: np.ndarray) -> list[Obstacle]:
    if marker.type in LABELS:
        raise InputError(marker.text.removeprefix(STOP))
    name = _name(marker)
    shape = SHAPES.get(marker.type) or LISTS.get(marker.type)
    if shape is None:
        raise InputError(
            f"{_what(marker)} has the marker type {marker.type}; use cubes, spheres, cylinders, their lists, or meshes"
        )
    if len(marker.points) > MOST_OBSTACLES:
        raise InputError(f"{_what(marker)} has {len(marker.points)} points, and the limit is {MOST_OBSTACLES}")
    turn = rotation(marker.pose.orientation)
    size = vector(marker.scale)
    origin = vector(marker.pose.position)
    if frame is not IDENTITY:
        turn = frame[:3, :3] @ turn
        origin = frame[:3, 3] + frame[:3, :3] @ origin
    offsets = [vector(each) for each in marker.points] if marker.type in LISTS else [np.zeros(3)]
    finite = np.isfinite(turn.sum() + (size + origin + sum(offsets)).sum())
    if not finite or size.min() <= 0:
        raise InputError(f"{_what(marker)} needs a finite pose and a positive scale; its scale is {size.tolist()}")
    # An ellipsoid or an oval cylinder counts as the round one that holds it.
    size[: ROUND_AXES[shape]] = size[: ROUND_AXES[shape]].max(initial=0)
    return [Obstacle(name, shape, origin + turn @ offset, size, turn, held=_is_held(marker)) for offset in offsets]
