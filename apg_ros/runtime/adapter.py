"""The Python API: the whole product inside a user's own control loop, with no ROS. See docs/python.md."""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from apg_ros.adaptation.store import AdapterStore
from apg_ros.arm.obstacle import Obstacle
from apg_ros.errors import ArmError, InputError
from apg_ros.files.document import Entry
from apg_ros.files.parameters import parse_orientation
from apg_ros.files.scene import parse_obstacles
from apg_ros.files.steps import parse_goal, parse_steps
from apg_ros.files.trajectory import checked_trajectory
from apg_ros.perception.track import MEMORY, Track
from apg_ros.policy.policy import Policy
from apg_ros.reach.glance import get_to_know
from apg_ros.reach.warm_up import warm_up
from apg_ros.resources import user_path
from apg_ros.runtime.outcome import Outcome
from apg_ros.runtime.stepped import SteppedLoop
from apg_ros.runtime.verbs import Verbs
from apg_ros.safety.feedback import RateCheck, check_position, check_velocity
from apg_ros.settings import Configuration
from apg_ros.tasks.task import goal_task

NOT_USED = ("sim.", "camera.")  # parameters of the simulated arm and of the nodes


class Adapter(Verbs[Future[Outcome]]):
    """Keeps the policy in the file ``policy``, and takes the arm to each goal without a collision.

    ``parameters`` have the names of the ROS parameters. ``folder`` is where ``save`` writes, and what is already there
    is loaded. With ``blocking``, each ``step`` counts as one tick of 25 ms and does any learning itself, which suits a
    simulator. Otherwise ``step`` never waits, and learning runs in another process.

    Bad input raises ``apg_ros.InputError``. It also stops the arm, unless it was a parameter.
    """

    def __init__(
        self,
        policy: str | PathLike[str],
        parameters: Mapping[str, Any] | None = None,
        *,
        blocking: bool = False,
        folder: str | PathLike[str] | None = None,
        seed: int = 0,
    ) -> None:
        self._configuration = _configured(Configuration(), parameters or {})
        warm_up()
        black_box = Policy(user_path(policy))
        get_to_know(black_box)
        self._store = store = AdapterStore(black_box, None if folder is None else user_path(folder))
        settings = self._configuration.settings
        self._loop = SteppedLoop(black_box, settings, store.detours, store.fit, blocking=blocking, seed=seed)
        self._tracks: dict[str, Track] = {}
        self._moving = False  # whether any obstacle is
        self._rate = RateCheck()

    @property
    def status(self) -> str:
        """``waiting``, ``moving``, ``arrived``, ``blocked`` or ``fault``."""
        return self._loop.status

    @property
    def reason(self) -> str:
        """What the adapter is doing, or why the arm stands still."""
        return self._loop.reason

    @property
    def gripper_command(self) -> float | None:
        """What to send the gripper after this step, if anything: 0 to open it, and 1 to close it."""
        return self._loop.hand.gripper.command

    def set_obstacles(self, obstacles: Sequence[Mapping[str, Any]]) -> None:
        """All of them, as in a scene file. The arm does not move before the first call; an empty list will do.

        An obstacle that keeps its name, and is given anew at 10 Hz or more, is taken to go on as it has been moving.
        """
        inputs = self._loop.inputs
        try:
            solids = parse_obstacles(Entry.of_argument("set_obstacles", "obstacles", obstacles))
        except InputError as error:
            inputs.set_trouble("obstacles", str(error))
            raise
        now = self._loop.clock()
        inputs.set_obstacles(self._tracked(solids, now), now)
        inputs.set_trouble("obstacles", "")

    def set_goal(self, position: ArrayLike, orientation: ArrayLike | None = None) -> None:
        """Where ``tool_frame`` must end, m in ``base_link``, and if given, how: w, x, y, z. A fault ignores it."""
        try:
            point = parse_goal(Entry.of_argument("set_goal", "position", position))
            turn = (
                None
                if orientation is None
                else parse_orientation(Entry.of_argument("set_goal", "orientation", orientation))
            )
        except InputError:
            self._loop.cancel()
            raise
        self._loop.set_goal(goal_task(point, turn))

    def run(self, steps: Sequence[Mapping[str, Any]]) -> Future[Outcome]:
        """Begin ``steps``, as a scene file lists them. Go on calling ``step`` until the outcome is done."""
        try:
            parsed = parse_steps(Entry.of_argument("run", "steps", steps), self._loop.policy.robot)
        except InputError:
            self._loop.cancel()
            raise
        return self._loop.begin(parsed)

    def set_trajectory(self, times: ArrayLike, positions: ArrayLike) -> None:
        """Follow joint ``positions``, rad, at ``times``, s from now, in place of the last ones, and round obstacles."""
        try:
            times, positions = checked_trajectory(self._loop.policy.robot, times, positions)
        except InputError:
            self._loop.cancel()
            raise
        self._loop.set_trajectory(self._loop.clock() + times, positions)

    def set_parameters(self, parameters: Mapping[str, Any]) -> None:
        """Tune live. If any value is refused, none is changed."""
        self._configuration = _configured(self._configuration, parameters)
        self._loop.inputs.set_settings(self._configuration.settings)

    def step(self, position: ArrayLike, velocity: ArrayLike, gripper: float | None = None) -> np.ndarray:
        """The joint velocities to send now, rad/s, for the joints as just measured, rad and rad/s.

        ``gripper`` is how far that is closed, from 0 to 1. Without it, the fingers are taken to be open.

        Call it every 25 ms of the arm's time, and send every command: whenever the arm must not move, they are zeros.
        A joint state that cannot be right is a fault if the arm has a goal.
        """
        loop = self._loop
        self._halt_unreported_obstacles()
        try:
            joint_state = check_position(loop.policy.robot, position), check_velocity(loop.policy.robot, velocity)
            self._rate.check(*joint_state)
            closure = None if gripper is None else Entry.of_argument("step", "gripper", gripper).number(-0.1, 1.1)
        except (InputError, ArmError) as error:
            loop.inputs.refuse_joint_state(str(error))
            if loop.under_way:
                loop.fail(error)
            return loop.step(None)
        return loop.step(joint_state, closure)

    def cancel(self) -> None:
        """Stop, and drop the goal. Go on calling ``step`` until the arm is at rest."""
        self._loop.cancel()

    def clear_fault(self) -> None:
        """Nothing else clears one. The arm then waits for a new goal."""
        self._loop.clear_fault()

    def save(self, folder: str | PathLike[str] | None = None) -> Path:
        """Add what was learned to the adapter in ``folder``, or in the one given last. This waits for the disk."""
        target = self._store.folder if folder is None else user_path(folder)
        if target is None:
            raise InputError("save: give the folder to save in")
        return self._store.save(target, self._loop.library.detours, self._loop.fit)

    def close(self) -> None:
        """End the learner's process. This sends nothing: stopping the arm is up to whoever commands it."""
        self._loop.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _tracked(self, obstacles: tuple[Obstacle, ...], now: float) -> tuple[Obstacle, ...]:
        """The obstacles, each with its velocity. Those that share a name cannot be followed."""
        counts = Counter(obstacle.name for obstacle in obstacles)
        self._tracks = {name: self._tracks.get(name) or Track() for name, count in counts.items() if count == 1}
        tracked = tuple(
            replace(each, velocity=self._tracks[each.name].report(now, each.position))
            if each.name in self._tracks
            else each
            for each in obstacles
        )
        self._moving = any(each.velocity.any() for each in tracked)
        return tracked

    def _halt_unreported_obstacles(self) -> None:
        """They stand where they were last seen, and do not drift out of the way."""
        inputs = self._loop.inputs
        now = self._loop.clock()
        if self._moving and now - inputs.obstacles_seen > MEMORY:
            self._moving = False
            inputs.set_obstacles(tuple(replace(each, velocity=np.zeros(3)) for each in inputs.obstacles), now)


def _configured(configuration: Configuration, parameters: Mapping[str, Any]) -> Configuration:
    for name in parameters:
        if name.startswith(NOT_USED):
            raise InputError(f"{name} has no effect on an Adapter, which has neither a simulator nor a camera")
    return configuration.changed(Entry.of_argument("parameters", "", dict(parameters)).value)
