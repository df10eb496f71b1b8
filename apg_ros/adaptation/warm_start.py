"""A first actor, fitted to imitate a route, so that Adaptive Policy Gradient starts on a way that is open."""

import numpy as np

from apg_ros.adaptation.problem import ReachProblem
from apg_ros.adaptation.route import Route
from apg_ros.adaptation.updates import blank_actor, resting, rollout_steps
from apg_ros.arm.kinematics import tool_position
from apg_ros.dynamics.macro_step import DURATION, state_parts
from apg_ros.dynamics.response import steady_gain
from apg_ros.learning.network import Network, fit
from apg_ros.reach.situation import Situation
from apg_ros.tasks.costs import free_speed

IMITATED_ARMS = 48
IMITATION_STEPS = 80
NOISE = 0.06  # rad/s on their commands, so that the actor also sees how to get back onto the route
SMOOTH_SHARE = 0.5  # of a change of velocity that is made in one step, for the smooth task


def warm_start(problem: ReachProblem, route: Route, starts: np.ndarray, random: np.random.Generator) -> Network:
    """An actor that roughly follows ``route`` from ``starts``."""
    states = resting(starts[random.integers(len(starts), size=IMITATED_ARMS)])
    gain = steady_gain(problem.response)
    visited = []
    wanted = []
    for _ in range(rollout_steps(route.duration)):
        poses, velocities, _ = state_parts(states)
        targets = route.follow(poses, velocities, 1.5 * DURATION)
        targets = _as_tasks_ask(problem.situation, poses, velocities, targets) / gain
        visited.append(states)
        wanted.append(targets)
        states = problem.step(states, targets + random.normal(0, NOISE, targets.shape))[0]
    states = np.concatenate(visited)
    proposals = problem.policy(states)
    actor = blank_actor(route.poses.mean(axis=0), random)
    fit(actor, np.hstack([states, proposals]), np.concatenate(wanted) - proposals, IMITATION_STEPS, random)
    return actor


def _as_tasks_ask(situation: Situation, poses: np.ndarray, velocities: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The route keeps to the added tasks, but the way onto it must too. All are in rad and rad/s."""
    settings = situation.settings.task
    if settings.smooth:
        targets = velocities + SMOOTH_SHARE * (targets - velocities)
    if settings.slow_zone:
        tools, jacobians = tool_position(situation.world, poses.copy())
        allowed = free_speed(settings, tools)[0][:, None]
        targets = targets * allowed / np.maximum(np.linalg.norm(jacobians @ targets[..., None], axis=1), allowed)
    return targets
