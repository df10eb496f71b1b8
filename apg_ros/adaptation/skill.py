"""Chooses and learns the offset with which a repeating policy gets round what stands on its figure."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from apg_ros.adaptation.bending import Bending, blocked_samples, swerves
from apg_ros.adaptation.choice import Choice
from apg_ros.adaptation.detours import Detour, Detours
from apg_ros.adaptation.offset_problem import OffsetProblem
from apg_ros.adaptation.trainer import Training
from apg_ros.arm.gaps import narrowest
from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import tool_position
from apg_ros.dynamics.macro_step import DURATION
from apg_ros.dynamics.response import steady_gain
from apg_ros.learning.apg import Learner
from apg_ros.learning.network import Network, fit
from apg_ros.reach.nominal import Offset
from apg_ros.reach.refusal import Screening
from apg_ros.reach.situation import Situation
from apg_ros.reach.skill import RETURN_GAIN, Rollout, SkillController, lap_of, own_motion, roll_out, share_kept
from apg_ros.tasks.task import SkillTask

FORESEEN = 25.0  # s for which a skill is forecast
REHEARSED = 40.0  # s, at least, for which it is learned,
MOST_REHEARSED = 120.0  # and at most
WINDOW = 3.0  # s before and after a blocked stretch over which the offset may be built up and given back
LONGEST_WINDOW = 20.0  # s
SAME_STATE = 0.04  # rad and rad/s within which a state of the policy is one that it has been in before
ENOUGH = 0.7  # share of the policy's clear motion that must be kept
NEARLY_ALL = 0.97  # and from which no more is tried for
MOST_HINDERED = 0.2  # share of the ticks on which the guard may step in
STANDING = 0.005  # m that the tool of a policy that does nothing moves by
COPIES = 12  # of each sample that the network is fitted to, each a little off the rollout
FIT_STEPS = 1500
UNSEEN = 1e9  # the scale of the inputs that the network must not go by
ARMS = 24
STEPS = 20  # macro-steps in a window, after which the critic takes over
ROUND = 40  # updates
ROUNDS = 4
CRITIC_FIRST = 20  # updates before the actor's begin


@dataclass(frozen=True, eq=False)
class _Trial:
    rollout: Rollout
    kept: float
    broken: str  # the added tasks' bounds that it breaks

    @property
    def passes(self) -> bool:
        return self.kept >= ENOUGH and self.rollout.hindered <= MOST_HINDERED and not self.broken

    @property
    def rank(self) -> tuple[bool, float]:
        """Higher is better."""
        return self.passes, self.kept - self.rollout.hindered


def choose_for_skill(
    situation: Situation, response: np.ndarray, detours: Detours, state: np.ndarray, skill: SkillController
) -> Choice:
    """The policy alone, if its own motion is clear; else the offset in use, or the newest, that keeps enough of it."""
    situation = situation.without_movers()
    own = own_motion(situation, response, skill, state, FORESEEN)
    if np.ptp(tool_position(situation.world, own.poses)[0], axis=0).max() < STANDING and skill.run.action is None:
        refusal = f"the policy has 'repeats: true', but in {FORESEEN:g} s it does not move the tool"
        return Choice(None, False, own.poses, own.poses, Screening(refusal))
    if _needs_no_offset(situation, own):
        return Choice(None, True, own.poses, own.poses)
    newest_first = detours[::-1]
    for detour in sorted(newest_first, key=lambda detour: detour.actor is not skill.actor):
        if isinstance(detour.actor, Offset) and detour.suits(situation):
            tried = _try(situation, response, skill.trial(detour.actor), state, own)
            if tried.passes:
                return Choice(detours.index(detour), True, tried.rollout.poses, own.poses)
    return Choice(None, False, own.poses, own.poses)


def train_for_skill(
    situation: Situation,
    response: np.ndarray,
    known: Detours,
    state: np.ndarray,
    skill: SkillController,
    random: np.random.Generator,
    carry_on: Callable[[Training], bool],
) -> Training:
    """Learn an offset for ``skill`` from ``state``, unless the policy alone or one that is ``known`` will do."""
    situation = situation.without_movers()
    assert isinstance(situation.task, SkillTask)
    asked = situation.task.duration
    own = own_motion(
        situation,
        response,
        skill,
        state,
        float(np.clip(asked, REHEARSED, MOST_REHEARSED)) if asked < np.inf else REHEARSED,
    )
    training = Training(lap=DURATION * lap_of(own.seen))
    if _needs_no_offset(situation, own) or (
        known and choose_for_skill(situation, response, known, state, skill).arrives
    ):
        training.passed = 1.0
        carry_on(training)
        return training

    problem = OffsetProblem(situation, response, own)
    offsets = _offsets(situation, own)
    offset_states = _offset_states(response, offsets)
    network = _imitation(problem, offset_states, random)
    critic = Network.zero(network.centre[: -len(response)], np.minimum(network.scale, 0.4)[: -len(response)], 1, random)
    critic.scale[-1] = UNSEEN
    learner = Learner(problem, network, critic, situation.settings.learner.discount, 0.0)
    # The way onto the figure and one lap of it are test enough.
    samples = len(own.poses) // 4 + round(training.lap / DURATION)
    tested = replace(own, poses=own.poses[:samples], seen=own.seen[:samples])
    best: tuple[Offset, _Trial] | None = None
    for number in range(1 + ROUNDS):
        if number:
            training.curve += _updates(situation, learner, problem, offset_states, random, first=number == 1)
        actor = Offset(network.copy())
        tried = _try(situation, response, skill.trial(actor), state, tested)
        gained = best is None or tried.rank >= best[1].rank
        if best is None or gained:
            best = actor, tried
        training.passed = float(best[1].passes)
        if not carry_on(training) or (best[1].passes and number and (best[1].kept > NEARLY_ALL or not gained)):
            break

    assert best is not None
    training.actor, tried = best
    training.detours = (Detour(situation.task.position, best[0], training.lap, situation.settings.task.signature),)
    if not tried.passes:
        training.trouble = f"no way was found to keep up the policy's motion: at best, {_shortfall(situation, tried)}"
    return training


def _needs_no_offset(situation: Situation, own: Rollout) -> bool:
    return not (blocked_samples(situation, own.poses).any() or situation.broken_along(own.poses, DURATION))


def _try(situation: Situation, response: np.ndarray, skill: SkillController, state: np.ndarray, own: Rollout) -> _Trial:
    rollout = roll_out(situation, response, skill, state, DURATION * len(own.poses), guarded=True)
    return _Trial(
        rollout, share_kept(situation, own.poses, rollout.poses), situation.broken_along(rollout.poses, DURATION)
    )


def _shortfall(situation: Situation, tried: _Trial) -> str:
    poses = tried.rollout.poses
    tightest = poses[clearance(situation.world, poses, 0.1)[0].argmin()]
    gap, names = narrowest(situation.robot, situation.world, situation.obstacles, tightest, 0.1)
    return tried.broken or (
        f"{tried.kept:.0%} of its clear part is kept, and the guard steps in on {tried.rollout.hindered:.0%} of the "
        f"ticks, with {1000 * gap:.0f} mm between {names}"
    )


def _offsets(situation: Situation, own: Rollout) -> np.ndarray:
    """A warm start: the offset at each sample, found for one blocked stretch at a time."""
    blocked = blocked_samples(situation, own.poses)
    margin = round(WINDOW / DURATION)
    near = np.convolve(blocked, np.ones(2 * margin + 1))[margin:-margin] > 0
    edges = np.flatnonzero(np.diff(np.r_[0, near, 0]))
    offsets = np.zeros_like(own.poses)
    for begin, end in edges.reshape(-1, 2):
        while begin < end - 4:
            # A long stretch is taken in parts, each of which looks a window's length into the next.
            last = min(begin + round(LONGEST_WINDOW / DURATION), end)
            reference = own.poses[begin:last]
            rate = (offsets[begin + 1] - offsets[max(begin - 1, 0)]) / (2 * DURATION)
            bending = Bending(situation, reference, offsets[begin], rate, returns=last == end < len(offsets))
            guesses = _from_earlier_laps(own.seen, offsets, begin, last, blocked)
            if guesses is None:
                guesses = bending.improve(swerves(situation, reference), iterations=10)[:2]
            offsets[begin:last] = bending.improve(guesses, iterations=25)[0]
            begin = last if last == end else last - margin
    return offsets


def _from_earlier_laps(
    seen: np.ndarray, offsets: np.ndarray, begin: int, end: int, blocked: np.ndarray
) -> np.ndarray | None:
    """The offsets of the same states in an earlier lap, if there was one: each lap must pass on the same side."""
    if begin == 0:
        return None
    distances = np.abs(seen[begin:end, None] - seen[:begin]).max(axis=2)
    if distances.min(axis=1)[blocked[begin:end]].max(initial=0) > SAME_STATE:
        return None
    return offsets[None, distances.argmin(axis=1)]


def _offset_states(response: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    rates = np.gradient(offsets, DURATION, axis=0)
    return np.hstack([offsets, rates, rates / steady_gain(response)])


def _imitation(problem: OffsetProblem, offset_states: np.ndarray, random: np.random.Generator) -> Network:
    """A network that makes those offsets. It goes only by what the policy is doing, so every lap is alike."""
    samples, size = offset_states.shape
    joints = size // 3
    offsets, _, commands = np.hsplit(offset_states, 3)
    targets = np.vstack([commands[1:], commands[-1:]]) + RETURN_GAIN * offsets  # commands take a step to ramp up
    states = problem.states(np.arange(samples), offset_states)
    inputs = np.hstack([states, problem.policy(states)])
    seen = slice(size, size + 2 * joints)
    scale = np.full(inputs.shape[1], UNSEEN)
    scale[seen] = np.repeat([np.std(part, axis=0).max() for part in np.hsplit(inputs[:, seen], 2)], joints) + 1e-3
    network = Network.zero(inputs.mean(axis=0), scale, joints, random)
    noisy = np.tile(inputs, (COPIES, 1))
    noisy[:, seen] += random.normal(size=noisy[:, seen].shape) * scale[seen] * np.repeat([0.03, 0.15], joints)
    fit(network, noisy, np.tile(targets, (COPIES, 1)), FIT_STEPS, random, ridge=1e-5)
    return network


def _updates(
    situation: Situation,
    learner: Learner,
    problem: OffsetProblem,
    offset_states: np.ndarray,
    random: np.random.Generator,
    first: bool,
) -> list[tuple[float, float]]:
    """A round of them, on windows that begin anywhere in the rollout. Returns each one's cost and critic loss."""
    settings = situation.settings.learner
    joints = situation.robot.joint_count
    curve = []
    for update in range(-CRITIC_FIRST if first else 0, ROUND):
        samples = random.integers(max(len(offset_states) - STEPS, 1), size=ARMS)
        states = problem.states(samples, offset_states[samples] + random.normal(0, 0.005, (ARMS, 3 * joints)))
        window = learner.rollout(states, random.normal(0, settings.noise, (STEPS, ARMS, joints)))
        schedule = max(min((update + 1) / 5, 1.05 - update / ROUND), 0)
        curve.append(learner.update(window, 0.3 * schedule * settings.actor_rate, settings.critic_rate))
    return curve
