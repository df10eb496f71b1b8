"""Residual SAC from Stable-Baselines3, under the product's guard."""

from dataclasses import dataclass

import gymnasium
import numpy as np
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.logger import Logger

from apg_ros.adaptation.updates import TYPICAL
from apg_ros.arm.gaps import obstacle_gaps
from apg_ros.arm.geometry import crowding
from apg_ros.arm.kinematics import tool_position
from apg_ros.dynamics.macro_step import state_parts
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.dynamics.response import at_rest
from apg_ros.experiments.assignment import Assignment
from apg_ros.experiments.on_arm import Residual
from apg_ros.reach.situation import Situation
from apg_ros.reach.skill import NEAR, ROOMY, SkillController, lap_of, own_motion

SENSED = 0.06  # m: obstacles nearer than this show in the observation and the reward


@dataclass(frozen=True)
class Tuning:
    """The best of those in docs/benchmark.md."""

    bound: float = 0.6  # rad/s: the largest residual
    fade: float = 0.08  # m from the goal within which the residual dies away, so that the policy can settle
    repeat: int = 12  # ticks
    updates: int = 2  # after each step
    warm_up: int = 100  # steps before the first update
    discount: float = 0.9
    rate: float = 2e-3
    width: int = 64
    batch: int = 128
    temperature: float = 0.05  # at first; it then tunes itself
    # The reward, each step: metres gained on the goal, being there, and nearness to obstacles.
    progress: float = 10.0
    arrival: float = 1.0
    crowding: float = 0.2


@dataclass(frozen=True)
class SkillTuning(Tuning):
    """For a repeating policy. ``progress`` is along its own lap, and ``arrival`` is for making it on that lap."""

    bound: float = 0.15
    progress: float = 20.0
    arrival: float = 40.0


class _Spaces(gymnasium.Env):
    """Only tells SAC its sizes. The control loop calls the learner, where an environment would be called by it."""

    def __init__(self, joints: int) -> None:
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (4 * joints + 4,))
        self.action_space = gymnasium.spaces.Box(-1, 1, (joints,))


class ResidualSac:
    """A ``ResidualLearner``. It sees the predicted state, the policy's command, the goal and what is near."""

    def __init__(self, assignment: Assignment, tuning: Tuning) -> None:
        torch.set_num_threads(1)
        self._centre = assignment.start
        self._tuning = tuning
        self.repeat = tuning.repeat
        self._sac = SAC(
            "MlpPolicy",
            _Spaces(assignment.situation.robot.joint_count),
            learning_rate=tuning.rate,
            buffer_size=100_000,
            gamma=tuning.discount,
            tau=0.02,
            ent_coef=f"auto_{tuning.temperature}",
            policy_kwargs={"net_arch": [tuning.width] * 2, "optimizer_kwargs": {"fused": True}},
            seed=assignment.seed,
            device="cpu",
        )
        self._sac.set_logger(Logger(None, []))
        with torch.no_grad():  # begin as the policy
            for weights in self._sac.actor.mu.parameters():
                weights.zero_()
        self._step: tuple[np.ndarray, np.ndarray, float] | None = None

    def begin(self, response: np.ndarray) -> None:
        self._step = None

    def explore(self, situation: Situation, inputs: np.ndarray) -> np.ndarray:
        tuning = self._tuning
        buffer = self._sac.replay_buffer
        assert buffer is not None
        observation, distance, crowded = self._observe(situation, inputs)
        if self._step:
            before, action, earlier_distance = self._step
            reward = self._reward(earlier_distance, distance) - tuning.crowding * crowded
            buffer.add(before, observation, action, np.array([reward]), np.array([False]), [{}])
            if buffer.size() > tuning.warm_up:
                self._sac.train(tuning.updates, tuning.batch)
        action = self._sac.predict(observation)[0]
        self._step = observation, action, distance
        return self._residual(action, distance)

    def snapshot(self) -> Residual:
        actor = self._sac.policy.make_actor()
        actor.load_state_dict(self._sac.actor.state_dict())

        def residual(situation: Situation, inputs: np.ndarray) -> np.ndarray:
            observation, distance, _ = self._observe(situation, inputs)
            return self._residual(actor.predict(observation, deterministic=True)[0], distance)

        return residual

    def _observe(self, situation: Situation, inputs: np.ndarray) -> tuple[np.ndarray, float, float]:
        state, proposal = np.split(inputs, [-len(self._centre)], axis=1)
        pose, velocity, _ = map(np.copy, state_parts(state))
        error = situation.goal.position - tool_position(situation.world, pose)[0]
        crowded, slope, _ = crowding(situation.world, pose, np.zeros(1), SENSED)
        joints = np.hstack([pose - self._centre, velocity, proposal]) / TYPICAL
        observation = np.hstack([joints, np.tanh(slope / 5), error / 0.2, crowded[None]])
        return observation.astype(np.float32), float(np.linalg.norm(error)), float(crowded[0])

    def _reward(self, earlier_distance: float, distance: float) -> float:
        tuning = self._tuning
        return tuning.progress * (earlier_distance - distance) + tuning.arrival * np.exp(-distance / 0.05)

    def _residual(self, action: np.ndarray, distance: float) -> np.ndarray:
        return self._tuning.bound * np.tanh(distance / self._tuning.fade) * action


class SkillSac(ResidualSac):
    """It is given the policy's own lap, from the model, to be rewarded by. Its residual fades away from obstacles."""

    def __init__(self, assignment: Assignment, tuning: Tuning) -> None:
        super().__init__(assignment, tuning)
        situation = assignment.situation
        skill = SkillController(situation.robot.joint_count)
        own = own_motion(
            situation, response_of(nominal_fit(situation.robot)), skill, at_rest(assignment.start[None]), 45
        )
        self._lap = tool_position(situation.world, own.poses[-lap_of(own.seen) :].copy())[0]
        self._spacing = float(np.linalg.norm(np.diff(self._lap, axis=0), axis=1).mean())  # m
        self._place = 0  # on the lap
        self._advance = 0.0  # m along it, in the last step
        self._gap = 0.0  # m to the nearest obstacle

    def _observe(self, situation: Situation, inputs: np.ndarray) -> tuple[np.ndarray, float, float]:
        observation, _, crowded = super()._observe(situation, inputs)
        pose = inputs[:, : len(self._centre)].copy()
        distances = np.linalg.norm(self._lap - tool_position(situation.world, pose)[0], axis=1)
        steps = (np.arange(len(self._lap)) - self._place + len(self._lap) // 2) % len(self._lap) - len(self._lap) // 2
        self._place = int((distances + 1e-4 * np.abs(steps)).argmin())  # where a figure crosses itself, it goes on
        self._advance = self._spacing * float(np.clip(steps[self._place], -4, 4))
        self._gap = float(obstacle_gaps(situation.world, pose, 2 * ROOMY)[0])
        return observation, float(distances[self._place]), crowded

    def _reward(self, earlier_distance: float, distance: float) -> float:
        return self._advance * (self._tuning.progress + self._tuning.arrival * np.exp(-distance / NEAR))

    def _residual(self, action: np.ndarray, distance: float) -> np.ndarray:
        return self._tuning.bound * min(2 - self._gap / ROOMY, 1) * action
