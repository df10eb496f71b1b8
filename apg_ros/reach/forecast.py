"""Runs the control loop in the learned model, tick by tick, to see what an arm would do."""

from dataclasses import dataclass

import numpy as np

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import SPEED
from apg_ros.arm.robot import RATE, TICK
from apg_ros.dynamics.response import VELOCITY, Q, advance, anticipate
from apg_ros.reach.arrival import ModelProgress, may_turn
from apg_ros.reach.nominal import Actor, NominalController
from apg_ros.reach.situation import Situation
from apg_ros.safety.envelope import bounds_around

LONGEST_REACH = 14.0  # s, at full speed
REVIEW_EVERY = 4  # ticks between two looks at how a reach is getting on


@dataclass(frozen=True, eq=False)
class Forecast:
    arrivals: np.ndarray  # (arms,) s; infinite for an arm that does not arrive
    paths: np.ndarray  # (reviews, arms, joints) rad, every few ticks
    penalties: np.ndarray  # (arms,) s: what the added tasks cost on the way, as the delay that would cost as much

    @property
    def scores(self) -> np.ndarray:
        return self.arrivals + self.penalties


def forecast(
    situation: Situation,
    response: np.ndarray,
    actor: Actor | None,
    states: np.ndarray,
    guarded: bool = True,
    patience: float = LONGEST_REACH,
) -> Forecast:
    """What arms in ``states`` would do within ``patience`` s. Unguarded, they pass through obstacles."""
    limits = situation.world.limits
    bounds = bounds_around(response)
    nominal = NominalController(actor, len(states))
    progress = ModelProgress(len(states), may_turn(situation, actor))
    states = states.copy()
    arrivals = np.full(len(states), np.inf)
    samples = [states[:, Q].copy()]
    going = np.arange(len(states))  # the arms that are left in ``states``
    hindered = np.ones(len(states), bool)  # by the guard, when it last checked

    for tick in range(1, int(patience / situation.pace * RATE)):
        ahead = anticipate(response, limits, states)
        desired = nominal.command(situation, response, states, ahead)
        if guarded:
            # The guard is most of the work, so an arm that it has just left alone is not checked until the next review.
            commands = np.array(desired, float)
            checked = hindered | (tick % REVIEW_EVERY == 1)
            if checked.any():
                time = (tick - 1) * TICK
                commands[checked], _ = situation.guard(response, bounds, states[checked], commands[checked], time)
                hindered = (commands != desired).any(axis=1)
        else:
            commands = desired.clip(-limits[SPEED], limits[SPEED])
        advance(response, limits, states, commands)
        if tick % REVIEW_EVERY != 0:
            continue

        samples.append(samples[-1].copy())
        samples[-1][going] = states[:, Q]
        settled = situation.settled(ahead)
        velocities = states[:, VELOCITY].copy()
        if actor is None and situation.task.exact and not situation.minds_orientation:
            # The policy has done all that it knows of, so it counts as stalled, however its joints drift.
            velocities[situation.at_position(states[:, Q]) & ~settled] = 0
        progress.review(settled, velocities)
        settled_since = (tick - (progress.settled_for - 1) * REVIEW_EVERY) * TICK
        arrivals[going] = np.where(progress.arrived, settled_since, np.inf)
        unfinished = ~progress.finished
        if not unfinished.any():
            break
        if not unfinished.all():
            going = going[unfinished]
            states = states[unfinished]
            hindered = hindered[unfinished]
            progress.keep(unfinished)
            nominal.keep(unfinished)

    paths = np.array(samples)
    return Forecast(arrivals, paths, situation.penalties(paths, REVIEW_EVERY * TICK, arrivals))


def patience_for(duration: float) -> float:
    """How long a reach that should take ``duration`` may take, s."""
    return 1.5 * duration + 2


def keeps_clear(situation: Situation, paths: np.ndarray) -> np.ndarray:
    """Which of a forecast's paths are clear enough for the policy to be left alone on them."""
    wanted = situation.settings.reach.policy_clearance + situation.settings.guard.margin / 2
    samples, arms, joints = paths.shape
    midpoints = (paths[1:] + paths[:-1]) / 2
    poses = np.concatenate([paths, midpoints]).reshape(-1, joints)
    times = REVIEW_EVERY * TICK * np.r_[np.arange(samples), np.arange(samples - 1) + 0.5].repeat(arms)
    gaps = clearance(situation.world, poses, wanted, times)[0].reshape(-1, arms)
    return gaps.min(axis=0) >= gaps[0] - 1e-6  # a start that is nearer than that need only get no nearer
