"""What the arm has picked up, and where it has put things. The source of the obstacles may know of neither."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from apg_ros.arm.obstacle import UP, Obstacle, parts_of
from apg_ros.arm.packed import alike, packed
from apg_ros.perception.graspable import bare, between_fingers, boxes_in

EMPTY = 0.95  # a closure from which nothing is between the fingers
LOOSENED = 0.05  # by which the closure changes when an object is let go, or lost
MOVED = 0.005  # m by which a report must change to be news
HANDED_OVER = 0.2  # m from the tool at which a camera can see an object again
ToolPose = tuple[np.ndarray, np.ndarray]  # a position, m, and a rotation, in base_link


class _Placed(NamedTuple):
    obstacle: Obstacle  # where it was let go
    reports: list[Obstacle]  # what was then being reported of it


class Payload:
    def __init__(self) -> None:
        self.held: Obstacle | None = None  # in tool_frame
        self.up: tuple[float, ...] = ()  # the direction in tool_frame that was up when it was grasped
        self.supported = False  # whether it has been set down, so that it will not fall if it is let go
        self._wanted: Obstacle | None = None  # what the fingers are closing on
        self._origin: Obstacle | None = None  # the held object, where it was picked up
        self._closure = 0.0  # at which it is held
        self._placed: list[_Placed] = []

    def expect(self, obstacle: Obstacle | None) -> None:
        """The fingers are about to close on ``obstacle``, or on nothing that is known."""
        self._wanted = obstacle

    def has_news(self, closure: float, at_rest: bool) -> bool:
        """Whether, with the fingers at ``closure``, a grasp has ended or the object has been let go."""
        if self.held:
            return abs(closure - self._closure) > LOOSENED
        return self._wanted is not None and at_rest

    def update(self, closure: float, gripped: bool, tool: ToolPose, reported: Sequence[Obstacle], table: float) -> None:
        """Take in that news. ``gripped``: the fingers moved when they were asked to. ``table`` is its height, m."""
        if self.held:
            released = self.held.released(*tool)
            obstacle = released if self.supported else _down_to(table, released)
            self._placed.append(_Placed(obstacle, parts_of(self.held.name, reported)))
            self.supported = False
            self.held = None
        elif self._wanted and gripped and closure < EMPTY:
            wanted = self._wanted
            self._placed = [each for each in self._placed if each.obstacle.name != wanted.name or wanted.seen]
            self._origin = wanted
            self.held = wanted.carried(*tool)
            self.up = tuple((UP @ tool[1]).tolist())
            self._closure = closure
        self._wanted = None

    def forget(self) -> None:
        """Believe the reports again, of all that is not held."""
        self._placed = []

    def obstacles(self, reported: Sequence[Obstacle], tool: ToolPose, grasps: Sequence[ToolPose]) -> Sequence[Obstacle]:
        """``reported``, with each object that the arm has moved where it now is, until a report of that one changes.

        What a camera sees between the fingers at one of ``grasps`` loses its padding.
        """
        self._placed = [each for each in self._placed if self._stands(each, reported, tool)]
        moved = [each.obstacle for each in self._placed] + ([self.held] if self.held else [])
        outdated = {report for obstacle in moved for report in self._outdated(obstacle, reported, tool)}
        gripped = {box for grasp in grasps for box in between_fingers(reported, *grasp)}
        if not (moved or gripped):
            return reported
        kept = [each for each in reported if each not in outdated]
        # Around the open fingers, a padded object would leave no way out.
        placed = [_unpadded_sides(each) if each.seen and not each.held else each for each in moved]
        return packed([*(bare(each) if each in gripped else each for each in kept), *placed])

    def _outdated(self, obstacle: Obstacle, reported: Sequence[Obstacle], tool: ToolPose) -> list[Obstacle]:
        """The reports of an object that has been moved. A camera puts its own right, once the arm is out of its way."""
        if not obstacle.seen:
            return parts_of(obstacle.name, reported)
        if obstacle.held and self._origin and np.linalg.norm(tool[0] - self._origin.position) < HANDED_OVER:
            return boxes_in(reported, self._origin)
        return []

    def _stands(self, placed: _Placed, reported: Sequence[Obstacle], tool: ToolPose) -> bool:
        """Whether nothing newer is known of an object than where it was put."""
        obstacle = placed.obstacle
        if not obstacle.seen:
            return alike(placed.reports, parts_of(obstacle.name, reported), MOVED)
        return bool(np.linalg.norm(tool[0] - obstacle.position) < HANDED_OVER) or not boxes_in(reported, obstacle)


def _down_to(table: float, obstacle: Obstacle) -> Obstacle:
    """All that an object passes through if it falls straight down. It may have stopped anywhere in there."""
    top = obstacle.position[2] + obstacle.extent(UP)
    widths = [2 * obstacle.extent(axis) for axis in np.eye(3)[:2]]
    centre = np.r_[obstacle.position[:2], (top + table) / 2]
    return replace(obstacle, shape="box", position=centre, size=np.r_[widths, top - table], rotation=np.eye(3))


def _unpadded_sides(box: Obstacle) -> Obstacle:
    return replace(box, size=box.size - [2 * box.padding, 2 * box.padding, 0])
