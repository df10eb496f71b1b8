"""Runs the core against a simulator in lock-step, with no ROS: what ``apg adapt`` and ``apg run`` do."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from apg_ros.adaptation.detours import Detours, choose
from apg_ros.adaptation.trainer import Training, train
from apg_ros.arm.robot import RATE, TICK
from apg_ros.backends.interface import SimulatedArm
from apg_ros.dynamics.model import ArmModel, nominal_fit, response_of
from apg_ros.dynamics.response import at_rest
from apg_ros.errors import ArmError, InputError
from apg_ros.files.motion import Motion
from apg_ros.files.scene import Scene
from apg_ros.learning.fit import Fit
from apg_ros.learning.network import Network
from apg_ros.policy.policy import Goal, Policy
from apg_ros.reach.nominal import NominalController
from apg_ros.reach.outcome import assess
from apg_ros.reach.refusal import screen
from apg_ros.reach.situation import Situation
from apg_ros.runtime.controller import Controller
from apg_ros.settings import Configuration, Settings

LONGEST_MOTION = 15.0  # s at full pace, for an arm that has stopped getting nearer
HEADWAY = 0.005  # m nearer to the goal in a third of that time, for which an arm is given more
LONGEST_BRAKING = 5.0  # s
MOST_EPISODES = 4
SAME_RESPONSE = 0.02  # a model that has changed by less than this in every term needs no new tests


@dataclass
class Adaptation:
    adapter: Detours = ()
    fit: Fit = field(default_factory=nominal_fit)
    episodes: list[Motion] = field(default_factory=list)  # every motion that the arm made
    curve: list[tuple[float, float]] = field(default_factory=list)  # each update's cost and critic loss
    passed: float = 0.0  # share of the tests in the model
    confirmed: bool = False  # whether the last episode was solved, so that what was learned is worth keeping
    trouble: str = ""  # why the job was not done; empty if it was
    doubt: str = ""  # set if the policy would not get there even with nothing in its way


def situation_of(scene: Scene, policy: Policy, settings: Settings) -> Situation:
    """The scene's own parameters go over ``settings``."""
    settings = Configuration(settings).changed(scene.parameters).settings
    if scene.orientation is None:
        goal = Goal(scene.goal, np.array(settings.reach.goal_orientation))
    else:
        goal = Goal(scene.goal, scene.orientation, orientation_binds=True)
    return Situation(policy, goal, scene.obstacles, settings)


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
    screening = screen(situation, controller.monitor.response, start)

    def show(training: Training) -> bool:
        tell(
            f"after {len(result.curve) + len(training.curve)} updates, {training.passed:.0%} of the tests in the model pass"
        )
        return True

    while True:
        response = controller.monitor.response
        training = train(situation, response, result.adapter, start, spread, random, show, screening)
        result.curve += training.curve
        result.passed, result.doubt, result.trouble = (
            training.passed,
            training.doubt,
            training.trouble or training.shortfall,
        )
        if training.trouble:
            break
        result.adapter += training.detours
        if result.confirmed and not training.detours:
            break
        motion = episode(arm, controller, situation, training.actor, start, model, record)
        result.episodes.append(motion)
        outcome = assess(situation, motion)
        result.confirmed = outcome.solved
        if not outcome.solved:
            result.trouble = f"on the arm: {outcome}"
        unsurprised = np.abs(controller.monitor.response - response).max() < SAME_RESPONSE
        # A later success must not hide a contact.
        if unsurprised or outcome.contacts or len(result.episodes) == MOST_EPISODES:
            break
    result.fit = model.fit
    return result


def reach(
    arm: SimulatedArm,
    controller: Controller,
    situation: Situation,
    adapter: Detours,
    start: np.ndarray,
    model: ArmModel | None = None,
    record: Callable[[Motion], None] = lambda motion: None,
) -> Motion:
    """One guarded motion from ``start`` with the best that ``adapter`` has for it. ``model``, if given, learns.

    If the reach is refused, the motion is of the arm standing still, and says why.
    """
    choice = choose(situation, controller.monitor.response, adapter, at_rest(start[None]))
    if refusal := choice.screening.refusal or choice.miss:
        motion = Motion(trouble=f"refused: {refusal}")
        arm.reset(start)
        for _ in range(2):
            reading = arm.read()
            motion.add(reading.time, reading.position, np.zeros_like(start))
            motion.contacts.update(reading.contacts)
            arm.advance(TICK)
        record(motion)
        return motion
    return episode(arm, controller, situation, choice.actor(adapter), start, model, record)


def episode(
    arm: SimulatedArm,
    controller: Controller,
    situation: Situation,
    actor: Network | None,
    start: np.ndarray,
    model: ArmModel | None = None,
    record: Callable[[Motion], None] = lambda motion: None,
) -> Motion:
    """One guarded motion from ``start``, until the arm has arrived, stuck or faulted, and is at rest.

    ``record`` gets it however it ends, even if an error is then raised.
    """
    arm.reset(start)
    controller.monitor.state = at_rest(start[None])
    controller.monitor.interrupt()
    controller.stop()
    controller.drive(actor)
    if model:
        model.interrupt()
    motion = Motion()
    try:
        _drive(arm, controller, situation, model, motion)
    except KeyboardInterrupt:
        motion.trim()
        motion.trouble = "interrupted"
        raise
    except Exception as error:
        motion.fault = str(error)
        raise
    finally:
        if motion.times:
            record(motion)
    return motion


def _drive(
    arm: SimulatedArm, controller: Controller, situation: Situation, model: ArmModel | None, motion: Motion
) -> None:
    """Whatever ends the reach, the arm is followed to rest, since it may yet touch something."""
    policy_error, braking = None, 0.0
    while braking < LONGEST_BRAKING:
        reading = arm.read()
        motion.contacts.update(reading.contacts)
        if controller.nominal and _out_of_time(situation, motion):
            motion.trouble = f"stopped after {len(motion.times) * TICK:.0f} s, as it was getting no nearer"
            controller.stop()
        try:
            command = controller.tick(situation, reading.position, reading.velocity)
        except (ArmError, InputError) as error:
            motion.fault = str(error)
            policy_error = error if isinstance(error, InputError) else None
            controller.stop()
            command = controller.rest()
        motion.add(reading.time, reading.position, command, controller.verdict, controller.monitor.error)
        if model and not motion.fault:
            fit = model.fit
            model.observe(reading.position, reading.velocity, command, situation.settings.koopman)
            if model.fit is not fit:
                controller.monitor.use(response_of(model.fit))
        if controller.nominal is None:
            if controller.still and len(motion.times) > 1:
                break
            braking += TICK
        arm.command(command)
        arm.advance(TICK)
    if policy_error:
        raise policy_error


def _out_of_time(situation: Situation, motion: Motion) -> bool:
    allowed = round(LONGEST_MOTION / situation.pace * RATE)  # ticks
    if len(motion.poses) < allowed:
        return False
    earlier, now = situation.distance(np.array([motion.poses[-allowed // 3], motion.poses[-1]]))
    return bool(earlier - now < HEADWAY)


def policy_alone(
    arm: SimulatedArm, situation: Situation, start: np.ndarray, duration: float = 6.0, until_contact: bool = False
) -> Motion:
    """The black box with nothing between it and the arm. For simulators only: it crashes."""
    arm.reset(start)
    nominal, state, motion, unused = NominalController(None), at_rest(start[None]), Motion(), np.empty(0)
    for _ in range(round(duration * RATE)):
        reading = arm.read()
        state[0, :2] = reading.position, reading.velocity
        command = nominal.command(situation, unused, state, unused)[0]
        motion.add(reading.time, reading.position, command)
        motion.contacts.update(reading.contacts)
        if until_contact and motion.contacts:
            break
        arm.command(command)
        arm.advance(TICK)
    return motion
