"""Steps the control loop against a simulator, with no ROS: what ``apg adapt`` and ``apg run`` do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from apg_ros.adaptation.detours import Detours
from apg_ros.adaptation.skill import ENOUGH
from apg_ros.adaptation.trainer import Training
from apg_ros.arm.geometry import clearance
from apg_ros.arm.robot import RATE, TICK
from apg_ros.backends.interface import SimulatedArm
from apg_ros.dynamics.model import nominal_fit
from apg_ros.dynamics.response import at_rest
from apg_ros.errors import InputError
from apg_ros.files.motion import Motion
from apg_ros.learning.fit import Fit
from apg_ros.reach.assessment import FAR, assess
from apg_ros.reach.nominal import NominalController
from apg_ros.reach.situation import Situation
from apg_ros.reach.skill import SkillController, own_motion, share_kept
from apg_ros.runtime.states import State
from apg_ros.runtime.stepped import SteppedLoop
from apg_ros.settings import Settings
from apg_ros.tasks.step import Step

LONGEST_BRAKING = 5.0  # s
MOST_EPISODES = 4
SAME_RESPONSE = 0.02  # a model that has changed by less than this in every term needs no new tests

Record = Callable[[Motion], None]  # gets each motion however it ends, even if an error is then raised


@dataclass
class Adaptation:
    fit: Fit
    detours: Detours = ()
    episodes: list[Motion] = field(default_factory=list)  # every motion that the arm made
    trainings: list[Training] = field(default_factory=list)
    passed: float = 0.0  # share of the tests in the model
    confirmed: bool = False  # whether the last episode was solved, so that what was learned is worth keeping
    trouble: str = ""  # why the job was not done; empty if it was
    doubt: str = ""  # set if the policy would not get there even with nothing in its way

    @property
    def curve(self) -> list[tuple[float, float]]:
        """Each update's cost and critic loss."""
        return [update for training in self.trainings for update in training.curve]


def without_learning(settings: Settings) -> Settings:
    learner = replace(settings.learner, learn=False)
    koopman = replace(settings.koopman, learn=False)
    return replace(settings, learner=learner, koopman=koopman)


def adapt(
    arm: SimulatedArm,
    situation: Situation,
    start: np.ndarray,
    spread: float,
    seed: int = 0,
    tell: Callable[[str], None] = lambda news: None,
    record: Record = lambda motion: None,
    job: Sequence[Step] = (),
) -> Adaptation:
    """Learn in the model, try it on the arm, and learn again if the arm was not as the model had it.

    ``tell`` hears of the progress. A ``job`` is done in place of the situation's task, and learned as it goes.
    """
    result = Adaptation(nominal_fit(situation.robot))
    job = job or _as_job(situation)

    def show(training: Training) -> None:
        if not result.trainings or result.trainings[-1] is not training:
            result.trainings.append(training)
        tell(f"after {len(result.curve)} updates, {training.passed:.0%} of the tests in the model pass")

    loop = SteppedLoop(situation.policy, situation.settings, seed=seed, progress=show)
    while True:
        response = loop.controller.monitor.response
        training = train_at_start(arm, loop, situation, start, spread, job)
        result.passed = training.passed
        result.doubt = training.doubt
        result.trouble = training.trouble or training.shortfall
        if training.trouble or (result.confirmed and not training.detours):
            break
        # One lap shows all that a skill has to show, and the arm needs some of that time to stop in.
        motion = follow(arm, loop, record, max(training.lap - 2.0, 2.0) if len(job) == 1 else np.inf)
        result.episodes.append(motion)
        outcome = assess(situation, motion)
        result.confirmed = outcome.solved
        if not outcome.solved:
            result.trouble = f"on the arm: {outcome}"
        unsurprised = np.abs(loop.controller.monitor.response - response).max() < SAME_RESPONSE
        # A later success must not hide a contact.
        if unsurprised or outcome.contacts or len(result.episodes) == MOST_EPISODES:
            break
    result.detours = loop.library.detours
    result.fit = loop.fit
    return result


def train_at_start(
    arm: SimulatedArm,
    loop: SteppedLoop,
    situation: Situation,
    start: np.ndarray,
    spread: float,
    job: Sequence[Step] = (),
) -> Training:
    """Have ``loop`` learn the way from every start within ``spread`` rad of ``start``. The arm is then about to go."""
    _place(arm, loop, situation, start)
    loop.begin(job or [Step(situation.task)], spread, patient=not job)
    while loop.state in (State.GRIPPING, State.TRAINING):
        loop.step((start, np.zeros_like(start)), 0.0)
    if loop.error:
        raise loop.error
    return loop.training


def reach(
    arm: SimulatedArm,
    loop: SteppedLoop,
    situation: Situation,
    start: np.ndarray,
    record: Record = lambda motion: None,
    nominal: NominalController | None = None,
    longest: float = np.inf,
    job: Sequence[Step] = (),
) -> Motion:
    """One motion from ``start``, to the goal or through ``job``, cancelled after ``longest`` s.

    ``nominal``, if given, drives it.
    """
    _place(arm, loop, situation, start)
    if nominal is None and (job := job or _as_job(situation)):
        loop.begin(job)
    else:
        loop.set_goal(situation.task, nominal=nominal)
    return follow(arm, loop, record, longest)


def follow(arm: SimulatedArm, loop: SteppedLoop, record: Record, longest: float = np.inf) -> Motion:
    """Step until the goal has ended and the arm is at rest. If it was refused, the motion is of standing still."""
    motion = Motion()
    try:
        situation = loop.situation
        _step_to_rest(arm, loop, motion, longest)
        if loop.error:
            motion.fault = str(loop.error)
        elif loop.state is State.BLOCKED and not np.any(motion.commands):
            motion.trouble = f"refused: {loop.reason}"
        elif motion.gaps and loop.state not in (State.ARRIVED, State.IDLE):
            motion.trouble = loop.reason
        if situation and situation.task.endless and loop.job and len(loop.job.steps) == 1 and np.any(motion.commands):
            _compare_with_policy(situation, loop.controller.monitor.response, motion)
        if isinstance(loop.error, InputError):  # the policy's or a cost's, which no other start will mend
            raise loop.error
    except KeyboardInterrupt:
        motion.trim()
        motion.trouble = "interrupted"
        raise
    except Exception as error:
        motion.fault = str(error)
        raise
    finally:
        # A policy that is found to be unusable before the arm has moved is bad input, and leaves no motion.
        if np.any(motion.commands) or (motion.times and not isinstance(loop.error, InputError)):
            record(motion)
    return motion


def _as_job(situation: Situation) -> list[Step]:
    """A skill is run as a job of one step, which ends with its duration. A reach is a plain goal."""
    return [Step(situation.task)] if situation.task.endless else []


def _compare_with_policy(situation: Situation, response: np.ndarray, motion: Motion) -> None:
    """Note how much of a repeating policy's own motion, as the model has it, the arm has kept."""
    poses = np.array(motion.poses)
    skill = SkillController(situation.robot.joint_count)
    # Only as far as the arm had time for, with a tenth in hand.
    own = own_motion(situation, response, skill, at_rest(poses[:1]), 0.9 * len(poses) * TICK - 1.0)
    motion.kept = share_kept(situation, own.poses, poses)
    if motion.kept < ENOUGH and not motion.trouble:
        motion.trouble = f"only {motion.kept:.0%} of the clear part of the policy's motion is kept"


def _place(arm: SimulatedArm, loop: SteppedLoop, situation: Situation, start: np.ndarray) -> None:
    """Put the arm at rest at ``start``, among the situation's obstacles, with no goal and no fault."""
    arm.reset(start)
    loop.clear_fault()
    loop.cancel()
    loop.inputs.set_obstacles(situation.obstacles, loop.clock())
    loop.inputs.set_trouble("obstacles", "")
    loop.put_at_rest(start)


def _step_to_rest(arm: SimulatedArm, loop: SteppedLoop, motion: Motion, longest: float) -> None:
    """Whatever ends the reach, the arm is followed to rest, since it may yet touch something."""
    controller = loop.controller
    braking = 0.0
    while braking < LONGEST_BRAKING:
        reading = arm.read()
        motion.contacts.update(reading.contacts)
        if len(motion.times) * TICK >= longest:
            loop.cancel()
        command = loop.step((reading.position, reading.velocity), reading.closure)
        error = controller.monitor.error
        motion.add(reading.time, reading.position, command, controller.verdict, error, reading.closure or 0.0)
        if loop.job and (not loop.job.patient or loop.job.steps[0].task.endless):
            motion.gaps.append(_gap(loop, motion))
        if loop.state is State.BLOCKED or not loop.under_way:
            if controller.still and len(motion.times) > 1:
                return
            braking += TICK
        arm.command(command)
        if loop.hand.gripper.command is not None:
            arm.grip(loop.hand.gripper.command)
        arm.advance(TICK)


def _gap(loop: SteppedLoop, motion: Motion) -> float:
    """The least gap now, m. While the arm stands it is taken to be as it was: the fingers are meant to touch."""
    if loop.situation is None or (motion.gaps and loop.controller.nominal is None):
        return motion.gaps[-1] if motion.gaps else FAR
    return float(clearance(loop.situation.world, motion.poses[-1][None], FAR)[0][0])


def policy_alone(
    arm: SimulatedArm, situation: Situation, start: np.ndarray, duration: float = 6.0, until_contact: bool = False
) -> Motion:
    """The black box with nothing between it and the arm. For simulators only: it crashes."""
    arm.reset(start)
    nominal = NominalController(None)
    nominal.run.imagined = False
    state = at_rest(start[None])
    motion = Motion()
    unused = np.empty(0)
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
