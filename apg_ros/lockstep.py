"""Runs the core against a simulator in lock-step, with no ROS: what ``apg adapt`` and ``apg run`` do."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from apg_ros.arm.model import ArmModel, nominal_fit, response_of
from apg_ros.arm.response import at_rest
from apg_ros.arm.robot import RATE, TICK
from apg_ros.backends.interface import SimulatedArm
from apg_ros.files.motion import Motion
from apg_ros.files.policy import Goal, Policy
from apg_ros.files.scene import Scene
from apg_ros.learning.fit import Fit
from apg_ros.learning.network import Network
from apg_ros.reach.adapter import Adapter, choose
from apg_ros.reach.coach import Lesson, teach
from apg_ros.reach.controller import Controller
from apg_ros.reach.outcome import assess
from apg_ros.reach.pilot import Pilot
from apg_ros.reach.situation import Situation
from apg_ros.settings import Configuration, Settings

LONGEST_MOTION = 15.0  # s
MOST_EPISODES = 4
SAME_RESPONSE = 0.02  # a model that has changed by less than this in every term needs no new tests


@dataclass
class Adaptation:
    adapter: Adapter = ()
    fit: Fit = field(default_factory=nominal_fit)
    episodes: list[Motion] = field(default_factory=list)  # every motion that the arm made
    curve: list[tuple[float, float]] = field(default_factory=list)  # each update's cost and critic loss
    passed: float = 0.0  # share of the tests in the model
    trouble: str = ""  # why the goal was not reached; empty if it was


def situation_of(scene: Scene, policy: Policy, settings: Settings) -> Situation:
    """The scene's own parameters go over ``settings``."""
    settings = Configuration(settings).changed(scene.parameters).settings
    return Situation(policy, Goal(scene.goal, np.array(settings.reach.goal_orientation)), scene.obstacles, settings)


def adapt(
    arm: SimulatedArm,
    situation: Situation,
    start: np.ndarray,
    spread: float,
    seed: int = 0,
    tell: Callable[[str], None] = lambda news: None,
    record: Callable[[Motion], None] = lambda motion: None,
) -> Adaptation:
    """Learn in the model, try it on the arm, and learn again if the arm or the result was not as the model had it.

    ``tell`` hears of the progress, and ``record`` of each episode as soon as it ends.
    """
    random, model, result = np.random.default_rng(seed), ArmModel(), Adaptation()
    controller = Controller(response_of(model.fit))

    def show(lesson: Lesson) -> bool:
        tell(
            f"after {len(result.curve) + len(lesson.curve)} updates, {lesson.passed:.0%} of the tests in the model pass"
        )
        return True

    confirmed = False
    while True:
        response = controller.tracker.response
        lesson = teach(situation, response, result.adapter, start, spread, random, show)
        result.adapter, result.curve = result.adapter + lesson.detours, result.curve + lesson.curve
        result.passed, result.trouble = lesson.passed, lesson.trouble
        if lesson.doubt and not lesson.trouble and not result.episodes:
            tell(f"note: {lesson.doubt}")
        if lesson.trouble or (confirmed and not lesson.detours):
            break
        motion = episode(arm, controller, situation, lesson.actor, start, model)
        result.episodes.append(motion)
        record(motion)
        outcome = assess(situation, motion)
        tell(f"episode {len(result.episodes)}: {outcome}")
        confirmed, result.trouble = outcome.solved, "" if outcome.solved else f"on the arm: {outcome}"
        unsurprised = np.abs(controller.tracker.response - response).max() < SAME_RESPONSE
        if unsurprised or len(result.episodes) == MOST_EPISODES:
            break
    result.fit = model.fit
    return result


def reach(
    arm: SimulatedArm,
    controller: Controller,
    situation: Situation,
    adapter: Adapter,
    start: np.ndarray,
    model: ArmModel | None = None,
) -> Motion:
    """One guarded motion from ``start`` with the best that ``adapter`` has for it. ``model``, if given, learns."""
    state = at_rest(start[None])
    actor = choose(situation, controller.tracker.response, adapter, state).actor(adapter) if adapter else None
    return episode(arm, controller, situation, actor, start, model)


def episode(
    arm: SimulatedArm,
    controller: Controller,
    situation: Situation,
    actor: Network | None,
    start: np.ndarray,
    model: ArmModel | None = None,
) -> Motion:
    """One guarded motion from ``start``, until the arm has arrived or stuck, and is at rest."""
    arm.reset(start)
    tracker, motion = controller.tracker, Motion()
    tracker.state = at_rest(start[None])
    tracker.interrupt()
    controller.stop()
    controller.drive(actor)
    if model:
        model.interrupt()
    for _ in range(round(LONGEST_MOTION * RATE)):
        reading = arm.read()
        command = controller.tick(situation, reading.position, reading.velocity)
        motion.add(reading.time, reading.position, command, controller.verdict, tracker.error)
        motion.contacts.update(reading.contacts)
        if model:
            fit = model.fit
            model.observe(reading.position, reading.velocity, command, situation.settings.koopman)
            if model.fit is not fit:
                tracker.use(response_of(model.fit))
        if controller.pilot is None and controller.still:
            break
        arm.command(command)
        arm.advance(TICK)
    return motion


def policy_alone(
    arm: SimulatedArm, situation: Situation, start: np.ndarray, duration: float = 6.0, until_contact: bool = False
) -> Motion:
    """The black box with nothing between it and the arm. For simulators only: it crashes."""
    arm.reset(start)
    pilot, state, motion, unused = Pilot(None), at_rest(start[None]), Motion(), np.empty(0)
    for _ in range(round(duration * RATE)):
        reading = arm.read()
        state[0, :2] = reading.position, reading.velocity
        command = pilot.wish(situation, unused, state, unused)[0]
        motion.add(reading.time, reading.position, command)
        motion.contacts.update(reading.contacts)
        if until_contact and motion.contacts:
            break
        arm.command(command)
        arm.advance(TICK)
    return motion
