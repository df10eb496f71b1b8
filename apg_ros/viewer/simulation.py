"""The system behind ``apg play``: the control loop and a MuJoCo arm, with no ROS."""

import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from apg_ros.adaptation.detours import Detours
from apg_ros.arm.obstacle import MOST_OBSTACLES, Obstacle
from apg_ros.arm.robot import TICK
from apg_ros.backends.simulators import open_simulator
from apg_ros.errors import InputError
from apg_ros.files.scene import Scene
from apg_ros.learning.fit import Fit
from apg_ros.policy.policy import Policy
from apg_ros.runtime.executors import Executor, ProcessExecutor
from apg_ros.runtime.inputs import Clock
from apg_ros.runtime.loop import ControlLoop
from apg_ros.runtime.stepped import SteppedLoop
from apg_ros.settings import Configuration, Settings
from apg_ros.tasks.step import Step
from apg_ros.tasks.task import JointTask, goal_task
from apg_ros.viewer.loop_watch import LoopWatch, with_handled
from apg_ros.viewer.system import NO_POINTS, Goal, Snapshot

NO_CAMERA = "camera."  # how the names of the parameters begin that have no use here


class Setup(NamedTuple):
    scene: Scene
    policy: Policy
    configuration: Configuration


class _LearningAside(ControlLoop):
    """Has its slow jobs done in another process, whatever executor it is offered."""

    def __init__(
        self, policy: Policy, settings: Settings, detours: Detours, fit: Fit, clock: Clock, _: Executor, **options: Any
    ) -> None:
        executor = ProcessExecutor(policy)
        import_module("apg_ros.learning.lifting")  # now, or the arm would freeze for it in its first reach
        executor.ready.result()
        super().__init__(policy, settings, detours, fit, clock, executor, **options)


class _Loop(SteppedLoop, _LearningAside):
    """Counts time in ticks, yet never waits for the learner. So a busy machine only slows the simulation down."""


class Simulation:
    """A ``System``. The arm stands at its start until ``run_again``."""

    controlled = True

    def __init__(self, setup: Setup) -> None:
        self.robot = setup.policy.robot
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._loop = _Loop(setup.policy, setup.configuration.settings)
        self._scene = setup.scene
        self._take(setup)

    def run(self) -> None:
        """Tick in real time, until ``close``."""
        due = time.monotonic()
        while not self._closed.wait(max(due - time.monotonic(), 0.001)):  # never so late that commands starve
            due = max(due, time.monotonic() - TICK) + TICK
            self.tick()

    def tick(self) -> None:
        with self._lock:
            loop = self._loop
            reading = self._arm.read()
            self._arm.command(loop.step((reading.position, reading.velocity), reading.closure))
            if loop.hand.gripper.command is not None:
                self._arm.grip(loop.hand.gripper.command)
            self._arm.advance(TICK)
            self._update(pose=reading.position, closure=reading.closure or 0.0)
            self._note_news()

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            self._loop.close()

    def load(self, setup: Setup) -> None:
        """Run another scene, with nothing learned. The old one goes on while a new learner starts."""
        same_policy = setup.policy.file == self._loop.policy.file
        fresh = None if same_policy else _Loop(setup.policy, setup.configuration.settings)
        with self._lock:
            if fresh:
                fresh.enable(self._snapshot.enabled)
                self._loop.close()
                self._loop = fresh
            self._loop.library.detours = ()
            self._take(setup, self._snapshot.enabled)
            self._set_off()

    def run_again(self) -> None:
        """Put the arm and the objects back, and set off. What was learned is kept."""
        with self._lock:
            self._reset()
            self._set_off()

    def snapshot(self) -> Snapshot:
        with self._lock:
            loop = self._loop
            error = loop.controller.monitor.error
            return replace(self._snapshot, status=loop.status, reason=loop.reason, model_error=error)

    def scene(self) -> Scene:
        return self._scene

    def stop(self) -> None:
        with self._lock:
            self._loop.enable(False)
            self._update(enabled=False)

    def enable(self) -> None:
        with self._lock:
            self._loop.enable(True)
            self._update(enabled=True)

    def cancel(self) -> None:
        with self._lock:
            self._loop.cancel()

    def clear_fault(self) -> None:
        with self._lock:
            self._loop.clear_fault()

    def move_goal(self, position: np.ndarray) -> None:
        """The arm goes on from where it is, unless that is in the middle of a job."""
        with self._lock:
            scene = self._scene
            last = self._goal_step()
            job = list(scene.job)
            if job:
                task = job[last].task
                moved = goal_task(position) if isinstance(task, JointTask) else task.moved(position - task.position)
                job[last] = replace(job[last], task=moved)
            self._scene = replace(scene, goal=scene.goal if last else position, job=tuple(job))
            if len(job) > 1 or self._handles_objects:
                self._reset()
            self._note_cell()
            self._set_off()

    def set_obstacle(self, name: str, solids: Sequence[Obstacle]) -> None:
        """A reach that is under way meets the change. Anything else is run again, to show what it does."""
        with self._lock:
            scene = self._scene
            obstacles = (*(each for each in scene.obstacles if each.name != name), *solids)
            if len(obstacles) > MOST_OBSTACLES:
                raise InputError(f"a scene holds {MOST_OBSTACLES} obstacles at most; delete one first")
            job = tuple(self._following(step, name, solids) for step in scene.job)
            self._scene = replace(scene, obstacles=obstacles, job=job)
            if self._handles_objects or not self._loop.under_way:
                self.run_again()
            else:
                self._loop.inputs.set_obstacles(obstacles, self._loop.clock())
                self._note_cell()

    def set_parameters(self, changes: Mapping[str, Any]) -> None:
        with self._lock:
            before = self._configuration.settings
            self._configure(self._configuration.changed(changes))
            self._arm.tune(self._configuration.sim)
            settings = self._configuration.settings
            # The cell is built into the simulator, and switching adaptation is a request to compare.
            if settings.cell != before.cell or bool(settings.reach.authority) != bool(before.reach.authority):
                self.run_again()

    @property
    def _handles_objects(self) -> bool:
        return any(step.handles for step in self._scene.job)

    def _goal_step(self) -> int:
        """The index of the step whose goal is shown: the last that is not a joint goal, if there is such a one."""
        steps = self._scene.steps
        return max((index for index, step in enumerate(steps) if not isinstance(step.task, JointTask)), default=0)

    def _following(self, step: Step, name: str, solids: Sequence[Obstacle]) -> Step:
        """A step that grasps an obstacle, or sets something down on it, moves with it."""
        if name not in (step.grasp, step.place_on):
            return step
        if not solids:
            raise InputError(f"the job needs '{name}'; move it instead")
        before = next(each for each in self._scene.obstacles if each.name == name)
        if isinstance(step.task, JointTask):
            return step
        return replace(step, task=step.task.moved(solids[0].position - before.position))

    def _take(self, setup: Setup, enabled: bool = True) -> None:
        self._scene = setup.scene
        self._snapshot = Snapshot(enabled=enabled)
        self._training = self._loop.training
        self._loop.clear_fault_name = "'Clear the fault'"
        self._configure(setup.configuration)
        self._reset()

    def _configure(self, configuration: Configuration) -> None:
        self._configuration = configuration
        self._loop.inputs.set_settings(configuration.settings)
        values = {each.name: each.value for each in configuration.parameters() if not each.name.startswith(NO_CAMERA)}
        self._update(parameters=values)

    def _reset(self) -> None:
        """Obstacles only get bodies if some are to be handled: MuJoCo cannot lose or gain one while the arm moves."""
        scene = self._scene
        loop = self._loop
        bodies = scene.obstacles if self._handles_objects else ()
        self._arm = open_simulator("mujoco", bodies, self._configuration.sim, self._configuration.settings.cell)
        self._arm.reset(scene.start)
        loop.cancel()
        loop.inputs.set_obstacles(scene.obstacles, loop.clock())
        loop.inputs.set_trouble("obstacles", "")
        loop.put_at_rest(scene.start)
        self._watch = LoopWatch(loop)
        self._update(policy_path=NO_POINTS, adapted_path=NO_POINTS)
        self._note_cell()
        self.tick()

    def _set_off(self) -> None:
        self._loop.begin(self._scene.steps, patient=not self._scene.job)

    def _note_cell(self) -> None:
        scene = self._scene
        handled = self._watch.handled
        self._update(
            goal=Goal.of(scene.steps[self._goal_step()].task),
            obstacles=with_handled(scene.obstacles, handled),
            editable=tuple(sorted({each.name for each in scene.obstacles} - {each.name for each in handled})),
        )

    def _note_news(self) -> None:
        loop = self._loop
        watch = self._watch
        if watch.update_paths():
            self._update(policy_path=watch.policy_path, adapted_path=watch.adapted_path)
        if watch.update_handled():
            self._note_cell()
        if loop.training is not self._training and loop.training.curve:
            self._training = loop.training
            self._update(costs=[cost for cost, _ in loop.training.curve])

    def _update(self, **changes: Any) -> None:
        self._snapshot = replace(self._snapshot, **changes)
