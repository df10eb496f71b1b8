"""The handles and controls with which the goal is dragged, and obstacles are added, moved and deleted."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, product
from typing import cast, get_args

import numpy as np
import viser

from apg_ros.arm.gaps import obstacle_gaps
from apg_ros.arm.obstacle import ROUND_AXES, Obstacle, Shape
from apg_ros.errors import InputError
from apg_ros.files.document import Entry
from apg_ros.files.scene import FARTHEST_OBSTACLE
from apg_ros.files.steps import parse_goal
from apg_ros.settings import CellSettings
from apg_ros.validation import NamedValue
from apg_ros.viewer.commands import Commands, set_value
from apg_ros.viewer.nearest import Surroundings, nearest_point
from apg_ros.viewer.system import Snapshot, System

HANDLE_SIZE = 0.14  # m
SETTLING = 1.0  # s for which one stays where it was let go, while the system catches up
RAY = np.arange(0, 6, 0.005)  # m from the eye at which a click looks for an obstacle
NOTHING = "(none)"
NEW_SIZE = 8.0, 8.0, 25.0  # cm
SMALLEST, LARGEST = 1.0, 200.0  # cm
ROOM = 0.03  # m that a new obstacle keeps from the arm, the goal and the others
# Where one is tried, on the table: in front of the base first, and then further round and further out.
SPOTS = [
    (radius * np.cos(bearing), radius * np.sin(bearing))
    for radius, bearing in product((0.45, 0.7, 1.0, 2.0), (-0.7, 0.7, -1.2, 1.2, 0.0, -1.8, 1.8))
]


class Handle:
    """Arrows that drag a point. Only when they are let go does ``dropped`` get it, m in ``base_link``."""

    def __init__(self, server: viser.ViserServer, name: str, dropped: Callable[[np.ndarray], object]) -> None:
        self._server = server
        self._arrows = server.scene.add_transform_controls(
            name, HANDLE_SIZE, line_width=4, disable_rotations=True, depth_test=False, visible=False
        )
        self._arrows.on_update(self._on_drag)
        self._dropped = dropped
        self._left_alone_until = 0.0
        self._taken_from = self._arrows.position

    def show(self, position: np.ndarray | None) -> None:
        self._arrows.visible = position is not None
        if position is not None and time.monotonic() > self._left_alone_until:
            self._arrows.position = self._taken_from = position

    async def _on_drag(self, event: viser.TransformControlsEvent) -> None:
        """A coroutine, since viser keeps only those in order."""
        self._left_alone_until = time.monotonic() + SETTLING if event.phase == "end" else np.inf
        position = self._arrows.position.copy()
        # viser also ends a drag whose browser has gone, and that is nobody's command.
        connected = event.client_id in self._server.get_clients()
        if event.phase == "end" and connected and not np.allclose(position, self._taken_from):
            self._taken_from = position
            await asyncio.to_thread(self._dropped, position)


class Editor:
    def __init__(self, server: viser.ViserServer, system: System, commands: Commands) -> None:
        gui = server.gui
        self._system = system
        self._snapshot = Snapshot()
        self._cell = CellSettings()
        self._goal = Handle(server, "/goal_handle", partial(commands.run, self._move_goal))
        self._handle = Handle(server, "/obstacle_handle", partial(commands.run, self._move))
        with gui.add_folder("Obstacles"):
            self._size = gui.add_vector3(
                "New size, cm", NEW_SIZE, min=(SMALLEST,) * 3, max=(LARGEST,) * 3, step=1.0, hint="Along x, y and z."
            )
            shapes = gui.add_button_group("Add", get_args(Shape))
            commands.bind(shapes, lambda: self._add(shapes.value))
            self._chosen = gui.add_dropdown("Chosen", [NOTHING], hint="Or click on one. Its arrows then drag it.")
            self._delete = gui.add_button("Delete it", color="gray", icon=viser.Icon.TRASH)
            commands.bind(self._delete, self._remove)
        self._wanted: str | None = None  # the name to choose, once the system lists it
        # A mesh that took clicks itself would keep them from a handle behind it, such as the goal's in a shelf.
        server.scene.on_click()(self._on_click)

    def refresh(self, snapshot: Snapshot, cell: CellSettings, tool: np.ndarray) -> None:
        """Without a goal, its handle waits at the ``tool``, m."""
        if snapshot.editable != self._snapshot.editable:
            self._chosen.options = (NOTHING, *map(_option, snapshot.editable))
        self._snapshot = snapshot
        self._cell = cell
        if self._wanted in snapshot.editable:
            set_value(self._chosen, _option(self._wanted))
            self._wanted = None
        solids = self._solids()
        self._delete.disabled = not solids
        self._handle.show(_centre(solids) if solids else None)
        self._goal.show(snapshot.goal.position if snapshot.goal else tool)

    def _on_click(self, event: viser.SceneClickEvent) -> None:
        """Choose the first obstacle along the ray through the pointer."""
        ray = event.ray_origin + RAY[:, None] * event.ray_direction
        hits = [
            (int(inside.argmax()), each.name)
            for each in self._snapshot.obstacles
            if each.name in self._snapshot.editable
            and (inside := np.linalg.norm(nearest_point(each, ray) - ray, axis=1) < RAY[1]).any()
        ]
        if hits:
            self._wanted = min(hits)[1]

    def _solids(self) -> list[Obstacle]:
        """Of the chosen obstacle, which may be made of many."""
        chosen = self._chosen.value
        return [each for each in self._snapshot.obstacles if _option(each.name) == chosen and not each.held]

    def _move_goal(self, position: np.ndarray) -> None:
        self._system.move_goal(parse_goal(Entry.of_argument("the goal", "position", position)))

    def _move(self, position: np.ndarray) -> None:
        if solids := self._solids():
            shift = Entry.of_argument("the obstacle", "position", position).lengths(FARTHEST_OBSTACLE) - _centre(solids)
            self._system.set_obstacle(
                solids[0].name, [replace(each, position=each.position + shift) for each in solids]
            )

    def _remove(self) -> None:
        if solids := self._solids():
            self._system.set_obstacle(solids[0].name, [])

    def _add(self, word: str) -> None:
        shape = cast(Shape, Entry.of_argument("the obstacle", "shape", word).choice(ROUND_AXES))
        size = NamedValue("the size", list(self._size.value)).numbers(3, SMALLEST, LARGEST, "cm") / 100
        size[: ROUND_AXES[shape]] = size[0]
        taken = {*self._snapshot.editable, *(each.name for each in self._snapshot.obstacles)}
        name = next(name for number in count(1) if (name := f"{shape} {number}") not in taken)
        height = self._cell.table_height + size[2] / 2
        candidates = (Obstacle(name, shape, np.array([*spot, height]), size) for spot in SPOTS)
        obstacle = next(filter(self._has_room, candidates), None)
        if obstacle is None:
            raise InputError(f"there is no room for a {shape} of that size; make it smaller, or delete another")
        self._system.set_obstacle(name, [obstacle])
        self._wanted = name

    def _has_room(self, obstacle: Obstacle) -> bool:
        snapshot = self._snapshot
        points = [nearest_point(each, obstacle.position) for each in snapshot.obstacles if not each.held]
        points += [snapshot.goal.position] if snapshot.goal else []
        if any(np.linalg.norm(nearest_point(obstacle, point) - point) < ROOM for point in points):
            return False
        world = Surroundings(self._system.robot, [obstacle], self._cell, 0.0).world
        poses = [self._system.scene().start, *([] if snapshot.pose is None else [snapshot.pose])]
        return bool(obstacle_gaps(world, np.array(poses), ROOM).min() >= ROOM)


def _option(name: str) -> str:
    """Quoted, as messages have it, so that no name is taken for ``NOTHING``."""
    return f"'{name}'"


def _centre(solids: Sequence[Obstacle]) -> np.ndarray:
    return np.mean([each.position for each in solids], axis=0)
