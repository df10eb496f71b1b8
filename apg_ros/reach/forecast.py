"""Runs the control loop in the learned model, tick by tick, to see what an arm would do."""

from dataclasses import dataclass

import numpy as np

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import SPEED
from apg_ros.arm.robot import RATE, TICK
from apg_ros.dynamics.response import VELOCITY, Q, advance, anticipate
from apg_ros.learning.network import Network
from apg_ros.reach.nominal import NominalController
from apg_ros.reach.situation import Situation
from apg_ros.safety.envelope import bounds_around

LONGEST_REACH = 14.0  # s, at full speed
REVIEW_EVERY = 4  # ticks
SETTLING = 6  # reviews in a row at the goal that count as arrival
TURNING = 50  # and the most that a policy is given there to finish turning the tool
STALLED, STALLING = 0.01, 6  # rad/s, and reviews in a row below it that count as stuck


@dataclass(frozen=True, eq=False)
class Forecast:
    arrivals: np.ndarray  # (arms,) s; infinite for an arm that does not arrive
    paths: np.ndarray  # (reviews, arms, 6) rad, every few ticks
    penalties: np.ndarray  # (arms,) s: what the added tasks cost on the way, as the delay that would cost as much

    @property
    def scores(self) -> np.ndarray:
        return self.arrivals + self.penalties


def forecast(
    situation: Situation,
    response: np.ndarray,
    actor: Network | None,
    states: np.ndarray,
    guarded: bool = True,
    patience: float = LONGEST_REACH,
) -> Forecast:
    """What arms in ``states`` would do within ``patience`` s. Unguarded, they pass through obstacles."""
    world, bounds = situation.world, bounds_around(response)
    nominal, states = NominalController(actor, len(states)), states.copy()
    arrivals, paths, going = np.full(len(states), np.inf), [states[:, Q].copy()], np.arange(len(states))
    settled, stalled = np.zeros(len(states), int), np.zeros(len(states), int)
    hindered = np.ones(len(states), bool)
    for tick in range(1, int(patience / situation.pace * RATE)):
        ahead = anticipate(response, world.limits, states)
        desired = nominal.command(situation, response, states, ahead)
        if guarded:
            # The guard is most of the work, so an arm that it has just left alone is not checked until the next review.
            commands, checked = np.array(desired, float), hindered | (tick % REVIEW_EVERY == 1)
            if checked.any():
                commands[checked], _ = situation.guard(
                    response, bounds, states[checked], commands[checked], (tick - 1) * TICK
                )
                hindered = (commands != desired).any(axis=1)
        else:
            commands = desired.clip(-world.limits[SPEED], world.limits[SPEED])
        advance(response, world.limits, states, commands)
        if tick % REVIEW_EVERY:
            continue
        paths.append(paths[-1].copy())
        paths[-1][going] = states[:, Q]
        settled = (settled + 1) * situation.settled(ahead)
        stalled = (stalled + 1) * (np.abs(states[:, VELOCITY]).max(axis=1) < STALLED)
        arrivals[going] = np.where(settled >= SETTLING, (tick - (settled - 1) * REVIEW_EVERY) * TICK, np.inf)
        on = (settled < (TURNING if actor is None and situation.minds_orientation else SETTLING)) & (stalled < STALLING)
        if not on.any():
            break
        if not on.all():
            going, states, settled, stalled, hindered = going[on], states[on], settled[on], stalled[on], hindered[on]
            nominal.keep(on)
    return Forecast(arrivals, np.array(paths), situation.penalties(np.array(paths), REVIEW_EVERY * TICK, arrivals))


def patience_for(duration: float) -> float:
    """How long a reach that should take ``duration`` may take, s."""
    return 1.5 * duration + 2


def keeps_clear(situation: Situation, paths: np.ndarray) -> np.ndarray:
    """Which of a forecast's paths are clear enough for the policy to be left alone on them."""
    wanted = situation.settings.reach.policy_clearance + situation.settings.guard.margin / 2
    between = np.concatenate([paths, (paths[1:] + paths[:-1]) / 2])
    times = REVIEW_EVERY * TICK * np.r_[np.arange(len(paths)), np.arange(len(paths) - 1) + 0.5].repeat(paths.shape[1])
    gaps = clearance(situation.world, between.reshape(len(times), -1), wanted, times)[0].reshape(len(between), -1)
    return gaps.min(axis=0) >= gaps[0] - 1e-6  # a start that is nearer than that need only get no nearer
