"""Trains a reach policy with Stable-Baselines3's PPO and VecNormalize, to try the product on another maker's work."""

import argparse
from pathlib import Path

import numpy as np
import torch
import yaml
from gymnasium.spaces import Box
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from apg_ros.arm.kinematics import SPEED
from apg_ros.arm.robot import RATE, gen3_lite
from apg_ros.arm.twist import joint_velocities, tool_motion, tool_velocities
from apg_ros.arm.world import build_world
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.dynamics.response import VELOCITY, Q, advance, at_rest
from apg_ros.reach.sampling import draw_reach

ARMS = 128  # side by side
TICKS = 4  # in a step
STEPS = 60  # in an episode
OBSERVATION = ["joint_position", "joint_velocity", "tool_velocity", "goal_position_rel"]
ACTIONS = {"tool_velocity": (3, 0.4), "joint_velocity": (6, 0.6)}  # width and scale


class Reaches(VecEnv):
    """Arms with the measured delay and limits, and nothing in their way."""

    render_mode = None

    def __init__(self, robot, action, random):
        self.robot = robot
        self.action = action
        self.random = random
        self.response = response_of(nominal_fit(robot))
        self.limits = build_world(robot).limits
        self.reaches = [
            np.array(column) for column in zip(*(draw_reach(robot, random) for _ in range(1000)), strict=True)
        ]
        super().__init__(ARMS, Box(-np.inf, np.inf, (18,)), Box(-1, 1, (ACTIONS[action][0],)))

    def reset(self):
        starts, goals = (column[self.random.integers(len(column), size=ARMS)] for column in self.reaches)
        self.states = at_rest(starts)
        self.goals = goals
        self.steps = 0
        return self.observe()

    def observe(self):
        poses = self.states[:, Q]
        velocities = self.states[:, VELOCITY]
        parts = [poses, velocities, tool_velocities(self.robot, poses, velocities), self.goals - tool_motion(poses)[0]]
        return np.hstack(parts).astype(np.float32)

    def step_async(self, actions):
        self.wanted = ACTIONS[self.action][1] * actions.astype(float)

    def step_wait(self):
        for _ in range(TICKS):
            by_tool = self.action == "tool_velocity"
            commands = joint_velocities(self.robot, self.states[:, Q], self.wanted) if by_tool else self.wanted
            advance(self.response, self.limits, self.states, commands.clip(-self.limits[SPEED], self.limits[SPEED]))
        seen = self.observe()
        self.steps = self.steps + 1
        distances = np.linalg.norm(seen[:, -3:], axis=1)
        rewards = -distances - 0.3 * distances / (distances + 0.05) - 0.02 * np.square(seen[:, 6:12]).sum(axis=1)
        if self.steps < STEPS:
            return seen, rewards, np.zeros(ARMS, bool), [{} for _ in seen]
        endings = [{"terminal_observation": row, "TimeLimit.truncated": True} for row in seen]
        return self.reset(), rewards, np.ones(ARMS, bool), endings

    def get_attr(self, name, indices=None):
        return [getattr(self, name)] * ARMS

    close = set_attr = env_method = env_is_wrapped = lambda *_: None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--action", choices=ACTIONS, default="tool_velocity")
    parser.add_argument("--steps", type=int, default=600_000)
    options = parser.parse_args()
    torch.set_num_threads(1)
    reaches = VecNormalize(Reaches(gen3_lite(), options.action, np.random.default_rng(0)), gamma=0.95)
    tuning = {"n_steps": STEPS, "batch_size": 960, "n_epochs": 6, "gamma": 0.95, "policy_kwargs": {"log_std_init": -1}}
    model = PPO("MlpPolicy", reaches, lambda left: 2e-3 * left, seed=0, device="cpu", **tuning).learn(options.steps)
    options.out.mkdir(parents=True, exist_ok=True)
    model.save(options.out / "ppo.zip")
    reaches.save(options.out / "vecnormalize.pkl")
    keys = {"format": "stable_baselines3", "model": "ppo.zip", "normalizer": "vecnormalize.pkl", "rate": RATE / TICKS}
    keys |= {"observation": OBSERVATION, "action": options.action, "action_scale": ACTIONS[options.action][1]}
    (options.out / "policy.yaml").write_text(yaml.safe_dump(keys, sort_keys=False))


if __name__ == "__main__":
    main()
