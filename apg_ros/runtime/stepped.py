"""The control loop for a caller who hands it each joint state. It then learns the arm's model by itself."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from apg_ros.adaptation.detours import Detours
from apg_ros.arm.robot import TICK
from apg_ros.dynamics.model import ArmModel, nominal_fit
from apg_ros.learning.fit import Fit
from apg_ros.policy.policy import Policy
from apg_ros.runtime.executors import Executor, InlineExecutor, ProcessExecutor
from apg_ros.runtime.hand import Hand
from apg_ros.runtime.lookahead import Progress
from apg_ros.runtime.loop import ControlLoop
from apg_ros.settings import Settings

UNEVEN = 0.6 * TICK  # s by which a step may be late or early, and still follow on from the last


class SteppedLoop(ControlLoop):
    """With ``blocking``, time is counted in steps, and all learning is done within them. Otherwise no step waits."""

    def __init__(
        self,
        policy: Policy,
        settings: Settings,
        detours: Detours = (),
        fit: Fit | None = None,
        *,
        blocking: bool = True,
        seed: int = 0,
        progress: Progress | None = None,
    ) -> None:
        self._steps = 0
        self._model = ArmModel(policy.robot)
        self._offered = self._model.fit
        self._model_thread = None if blocking else ThreadPoolExecutor(1)
        executor: Executor = InlineExecutor() if blocking else _started_executor(policy)
        clock = (lambda: self._steps * TICK) if blocking else time.monotonic
        super().__init__(
            policy, settings, detours, fit or nominal_fit(policy.robot), clock, executor, seed=seed, progress=progress
        )
        self.enable(True)

    def step(self, joint_state: tuple[np.ndarray, np.ndarray] | None, closure: float | None = None) -> np.ndarray:
        """The command, rad/s, for the joints' positions, rad, and velocities, rad/s; zeros if there are none.

        ``closure`` is the gripper's, if there is one.
        """
        self._steps += 1
        now = self.clock()
        if joint_state is None:
            self.ticked = -np.inf
            return self.hold(self.inputs.missing(np.inf))
        follows_on = abs(now - self.ticked - TICK) < UNEVEN
        self.inputs.set_joint_state(*joint_state, now)
        if closure is not None:
            self.hand.measure(closure)
        command = self.tick()
        if self.settings.koopman.learn:
            sample = *joint_state, command, follows_on and self.error is None
            if self._model_thread:
                self._model_thread.submit(self._observe, *sample)
            else:
                self._observe(*sample)
        if self._model.fit is not self._offered:
            self._offered = self._model.fit
            self.set_model(self._offered)
        return command

    def put_at_rest(self, position: np.ndarray) -> None:
        """A simulator has put the arm at ``position``, rad, with no command in flight, and its gripper open."""
        self.hand = Hand(self.policy.robot, self.inputs, self.clock)
        self.controller.monitor.put_at_rest(position)
        self.ticked = -np.inf  # so the next step does not follow on from the last

    def close(self) -> None:
        self.enable(False)
        self.executor.close()
        if self._model_thread:
            self._model_thread.shutdown(cancel_futures=True)

    def _observe(self, position: np.ndarray, velocity: np.ndarray, command: np.ndarray, follows_on: bool) -> None:
        if not follows_on:
            self._model.interrupt()
        self._model.observe(position, velocity, command, self.settings.koopman)


def _started_executor(policy: Policy) -> ProcessExecutor:
    """With all that is slow to load loaded, here and there, so that no step waits for it."""
    executor = ProcessExecutor(policy)
    executor.ready.result()
    return executor
