"""The simulated gripper, for any physics engine. It closes until a finger touches, and carries what it has pinched.

The grip is rigid: nothing slips, and nothing is pushed along. The engines show where the object is, and its contacts
are measured here.
"""

from collections.abc import Sequence
from dataclasses import replace

import mujoco
import numpy as np

from apg_ros.arm.gaps import finger_gaps
from apg_ros.arm.kinematics import tool_pose
from apg_ros.arm.obstacle import UP, Obstacle
from apg_ros.arm.robot import Robot
from apg_ros.arm.world import HELD, build_world, obstacle_names
from apg_ros.backends.bodies import portable
from apg_ros.backends.mujoco_model import add_obstacle, add_table
from apg_ros.settings import CellSettings, Settings

STROKE = 2.2  # s from open to closed, as measured on a real one
PINCHED = 0.05  # m from the second finger within which what the first has touched counts as between them
PRESSED = 0.002  # m that the held object may sink into something,
GENTLE = 0.12  # m/s under which it may touch it at all
RESTING = 0.003  # m above its support from which an object that is let go does not fall


class SimulatedGripper:
    def __init__(self, robot: Robot, obstacles: Sequence[Obstacle], cell: CellSettings) -> None:
        self._robot = robot
        self._settings = Settings(cell=cell)
        self._scene = tuple(obstacles)
        self.portable = portable(obstacles)
        # A geom for each row of the world's obstacles, only to measure distances between.
        spec = mujoco.MjSpec()
        add_table(spec.worldbody, cell)
        for index, obstacle in enumerate(obstacles):
            add_obstacle(spec.worldbody, index, obstacle)
        self._model = spec.compile()
        self.reset()

    def reset(self) -> None:
        self.closure = 0.0
        self.target = 0.0
        self.obstacles = list(self._scene)  # where they are now
        self.carried: int | None = None  # the held one's number
        self._world = build_world(self._robot, self.obstacles, self._settings)
        self._data = mujoco.MjData(self._model)
        mujoco.mj_kinematics(self._model, self._data)

    @property
    def busy(self) -> bool:
        return self.closure != self.target or self.carried is not None

    def advance(self, duration: float, pose: np.ndarray) -> set[str]:
        """Let ``duration`` s pass, after which the arm is at ``pose``. Returns what has touched what."""
        contacts = set() if self.carried is None else self._carry(self.carried, duration, pose)
        most = duration / STROKE
        closure = float(np.clip(self.target, self.closure - most, self.closure + most))
        if closure > self.closure:
            contacts |= self._close(closure, pose)
        elif closure < self.closure:
            self.closure = closure
            if self.carried is not None:
                self._let_go(self.carried)
        return contacts

    def _close(self, closure: float, pose: np.ndarray) -> set[str]:
        if self.carried is not None:
            self.target = self.closure
            return set()
        gaps = finger_gaps(self._robot, self._world, pose, closure)
        if gaps.min() > 0:
            self.closure = closure
            return set()
        self.target = self.closure
        row = int(gaps.min(axis=1).argmin())
        if row - 1 not in self.portable or gaps[row].max() > PINCHED:
            return {f"{self._robot.links[-1]} and {obstacle_names(self.obstacles)[row]}"}
        self.carried = row - 1
        self._held = self.obstacles[row - 1].carried(*tool_pose(self._world, pose))
        self._sunk = np.minimum(self._gaps(row - 1), 0)  # a scene may have it standing a little inside its support
        return set()

    def _carry(self, index: int, duration: float, pose: np.ndarray) -> set[str]:
        before = self.obstacles[index].position
        self._move(index, self._held.released(*tool_pose(self._world, pose)))
        gentle = np.linalg.norm(self.obstacles[index].position - before) <= GENTLE * duration
        touched = self._gaps(index) < (self._sunk - PRESSED if gentle else 0)
        names = obstacle_names(self.obstacles)
        return {f"{HELD} and {names[row]}" for row in np.flatnonzero(touched)}

    def _let_go(self, index: int) -> None:
        """It falls straight down, until it is next to something."""
        while (gap := self._gaps(index).min()) > RESTING:
            obstacle = self.obstacles[index]
            self._move(index, replace(obstacle, position=obstacle.position - gap * UP))
        self.carried = None
        self._world = build_world(self._robot, self.obstacles, self._settings)

    def _move(self, index: int, obstacle: Obstacle) -> None:
        self.obstacles[index] = obstacle
        self._data.geom_xpos[index + 1] = obstacle.position
        self._data.geom_xmat[index + 1] = obstacle.rotation.ravel()

    def _gaps(self, index: int) -> np.ndarray:
        """From one obstacle to the table and to each of the others, m; 5 cm at most."""
        far = 0.05
        return np.array(
            [
                far if row == index + 1 else mujoco.mj_geomDistance(self._model, self._data, row, index + 1, far, None)
                for row in range(self._model.ngeom)
            ]
        )
