"""Runs the control loop in the learned model, tick by tick, to see what an arm would do."""

from dataclasses import dataclass

import numpy as np

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import SPEED, World
from apg_ros.arm.robot import RATE, TICK
from apg_ros.dynamics.response import VELOCITY, Q, advance, anticipate, command_windows
from apg_ros.jit import kernel
from apg_ros.reach.arrival import MODEL_STALLING, SETTLING, STALLED, ModelProgress, may_turn
from apg_ros.reach.joint_path import JointPath, follow
from apg_ros.reach.nominal import Actor, NominalController, aimed
from apg_ros.reach.situation import Situation
from apg_ros.safety.envelope import bounds_around, stops_for
from apg_ros.safety.guard import PASSED, guard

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
    if isinstance(actor, JointPath) and guarded and situation.settings.reach.authority == 1:
        return _along_path(situation, response, actor, states, patience)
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


def _along_path(
    situation: Situation, response: np.ndarray, path: JointPath, states: np.ndarray, patience: float
) -> Forecast:
    """A path asks nothing of the policy, so one kernel runs it all, ten times as fast."""
    bounds = bounds_around(response)
    settings = situation.settings.guard
    guarding = stops_for(bounds, settings.reaction), bounds.top_gain, settings.margin
    reviews = int(patience / situation.pace * RATE) // REVIEW_EVERY
    arrays = aimed(situation, path).arrays
    poses, aheads = follow_guarded(
        situation.world, response, situation.detour_limits, arrays, guarding, states, reviews
    )
    settled = situation.settled(aheads.reshape(-1, aheads.shape[-1])).reshape(aheads.shape[:2])
    settled_for = settled[::-1].cumprod(axis=0).sum(axis=0)
    arrivals = np.where(settled_for >= SETTLING, (len(settled) - settled_for + 1) * REVIEW_EVERY * TICK, np.inf)
    paths = np.concatenate([states[None, :, Q], poses])
    return Forecast(arrivals, paths, situation.penalties(paths, REVIEW_EVERY * TICK, arrivals))


@kernel
def follow_guarded(
    world: World,
    response: np.ndarray,
    limits: np.ndarray,
    path: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    guarding: tuple[np.ndarray, float, float],
    states: np.ndarray,
    reviews: int,
) -> tuple[np.ndarray, np.ndarray]:
    """At each review, the arms' poses and what ``anticipate`` makes of them, until all have stood for a while."""
    stops, top_gain, margin = guarding
    arms, _, joints = states.shape
    poses = np.empty((reviews, arms, joints))
    aheads = np.empty((reviews, arms, 3 * joints))
    last = 0
    for arm in range(arms):
        state = states[arm : arm + 1].copy()
        hindered = True
        standing = 0  # reviews
        for review in range(reviews):
            for tick in range(REVIEW_EVERY if standing < MODEL_STALLING else 0):
                ahead = anticipate(response, world.limits, state)
                commands = follow(*path, response, limits, ahead)
                if hindered or tick == 0:
                    time = (review * REVIEW_EVERY + tick) * TICK
                    windows = command_windows(response, world.limits, state)
                    commands, verdicts = guard(world, windows, stops, top_gain, margin, time, state, commands)
                    hindered = verdicts[0] != PASSED
                advance(response, world.limits, state, commands)
                last = max(last, review)
            fastest = 0.0
            for joint in range(joints):
                poses[review, arm, joint] = state[0, Q, joint]
                fastest = max(fastest, abs(state[0, VELOCITY, joint]))
            for column in range(3 * joints):
                aheads[review, arm, column] = ahead[0, column]
            standing = standing + 1 if fastest < STALLED else 0
    return poses[: last + 1], aheads[: last + 1]


def patience_for(duration: float) -> float:
    """How long a reach that should take ``duration`` may take, s."""
    return 1.5 * duration + 2


def keeps_clear(situation: Situation, paths: np.ndarray) -> np.ndarray:
    """Which of a forecast's paths are clear enough for the policy to be left alone on them."""
    samples, arms, joints = paths.shape
    midpoints = (paths[1:] + paths[:-1]) / 2
    poses = np.concatenate([paths, midpoints]).reshape(-1, joints)
    times = REVIEW_EVERY * TICK * np.r_[np.arange(samples), np.arange(samples - 1) + 0.5].repeat(arms)
    gaps = clearance(situation.world, poses, situation.policy_clearance, times)[0].reshape(-1, arms)
    return gaps.min(axis=0) >= gaps[0] - 1e-6  # a start that is nearer than that need only get no nearer
