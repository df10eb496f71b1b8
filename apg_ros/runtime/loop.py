"""The control loop: one state machine, from a goal to the arm at rest. The table is in docs/architecture.md.

Each tick goes one way: check the inputs, act on what the model has answered, then send the nominal command through the
guard. Forecasts and training go to the executor, and all times come from the clock.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from dataclasses import replace

import numpy as np

from apg_ros.adaptation.choice import Choice
from apg_ros.adaptation.detours import Detours, why_no_help
from apg_ros.adaptation.library import DetourLibrary
from apg_ros.adaptation.tracking import Bend
from apg_ros.adaptation.trainer import Training
from apg_ros.arm.robot import TICK
from apg_ros.arm.twist import tool_motion
from apg_ros.dynamics.model import response_of
from apg_ros.dynamics.response import VELOCITY, Q
from apg_ros.errors import ApgError, ArmError, InputError
from apg_ros.learning.fit import Fit
from apg_ros.policy.policy import Policy
from apg_ros.reach.assessment import describe_overlap, describe_stop
from apg_ros.reach.forecast import REVIEW_EVERY
from apg_ros.reach.joint_path import JointPath
from apg_ros.reach.nominal import NominalController
from apg_ros.reach.situation import Situation
from apg_ros.reach.skill import SkillController
from apg_ros.runtime.controller import Controller
from apg_ros.runtime.evasion import Evasion, for_evasion, must_evade, threatened
from apg_ros.runtime.executors import Executor
from apg_ros.runtime.hand import Hand
from apg_ros.runtime.inputs import Clock, Inputs
from apg_ros.runtime.job import Job, Leg, Wait
from apg_ros.runtime.lookahead import JITTER, Lookahead, Progress
from apg_ros.runtime.outcome import Cause, JobError, Outcome
from apg_ros.runtime.practice import Planner, Practice
from apg_ros.runtime.request import LONGEST_WAIT, Request
from apg_ros.runtime.states import AT_REST, NEXT, REACHING, State
from apg_ros.runtime.tracking import Tracking
from apg_ros.settings import Settings
from apg_ros.tasks.step import Step
from apg_ros.tasks.task import JointTask, SkillTask, Task, TrajectoryTask, as_skill

LOST = 2.0  # s: an input that is missing for this long is a fault
ATTEMPTS = 4  # to learn a way, or to get unstuck, before the goal counts as blocked
SEASONED = 100  # ticks of motion after which a model is as good as it gets
LEARNING = "learning a way"
ON_THE_WAY = "on a first way, and learning a better one"
ADAPTED = "the adapted policy"
LOOKING = "looking ahead"


class ControlLoop:
    """Takes inputs as they come, and gives a command at each ``tick``. It begins disabled."""

    def __init__(
        self,
        policy: Policy,
        settings: Settings,
        detours: Detours,
        fit: Fit,
        clock: Clock,
        executor: Executor,
        *,
        seed: int = 0,
        planner: Planner = lambda start, end: None,
        progress: Progress | None = None,
    ) -> None:
        """``planner`` finds the way back in practice. ``progress`` hears of each attempt to train, in the executor."""
        self.policy = policy
        self.settings = settings  # those in force
        self.inputs = Inputs(policy.robot, settings)
        self.library = DetourLibrary(detours)
        self.fit = fit  # the model of the arm
        self.controller = Controller(policy.robot, response_of(fit), executor.remote)
        self.clock = clock
        self.executor = executor
        self.hand = Hand(policy.robot, self.inputs, clock)
        self.job: Job | None = None  # the latest; a plain goal is a job of one step
        self.situation: Situation | None = None  # None while there is no goal
        self.request: Request | None = None  # likewise
        self.choice: Choice | None = None  # the latest forecast's
        self.training = Training()  # the latest
        self.error: ApgError | None = None  # behind the fault, if there is one
        self.clear_fault_name = "clear_fault"  # what a message tells the user to call
        self.ticked = -np.inf
        self._lookahead = Lookahead(executor, seed, progress)
        self._practice = Practice(planner)
        self._tracking = Tracking(clock)
        self._legs: Iterator[Leg] = iter(())  # that are left of the job
        self._start_spread: float | None = None  # for the job's first move
        self.state = State.DISABLED
        self._enabled = False
        self._held = ""  # why the arm stands, if that is not its state's doing
        self._informed = -np.inf  # when no input was last missing
        self.cancel()

    @property
    def status(self) -> str:
        unbegun = self.state is State.GRIPPING and self._reason == Wait.reason
        return "waiting" if self._held or unbegun else self.state.status

    @property
    def reason(self) -> str:
        """What the loop is doing, or why the arm stands still."""
        return self._held or self._reason

    @property
    def under_way(self) -> bool:
        """Whether the arm has somewhere to go, though it may be standing."""
        return self.state not in AT_REST

    # What it is asked to do.

    def set_goal(
        self,
        task: Task,
        start_spread: float | None = None,
        nominal: NominalController | None = None,
        repeated: bool = False,
    ) -> Future[Outcome]:
        """``begin`` a plain goal, which waits a while if it is blocked. With ``nominal``, that drives.

        The goal in hand, asked for again, is only renewed; if a publisher has ``repeated`` it, even once it has ended.
        One that has only moved on a little is followed without a stop.
        """
        now = self.clock()
        if self.policy.repeats and not isinstance(task, JointTask | SkillTask):
            task = as_skill(task)
        carries_on = self._tracking.hear_goal(task) and nominal is None
        request = self.request if self.job and self.job.patient else None
        unmoved = request is not None and task.same_as(request.task, JITTER)
        if request and carries_on and self._is_reaching(request) and (self.state is State.TRACKING or not unmoved):
            request.task = task
            self.inputs.changed = True
        elif not (unmoved and (repeated or (self.under_way and self.state is not State.BLOCKED))):
            outcome = self.begin([Step(task)], start_spread, patient=True)
            if outcome.done():
                return outcome
        assert self.request is not None and self.job is not None
        self.request.renew(now)
        chases = self._tracking.goal_moves and not task.endless
        if nominal and self.state is State.FORECASTING:
            self._begin(self.request, State.FOLLOWING, "the given controller")
            self.controller.engage(nominal)
        elif chases and self.state is not State.TRACKING and self._is_reaching(self.request):
            self._tracking.start(self.controller.nominal)
            self._begin(self.request, State.TRACKING, "following the goal")
        return self.job.outcome

    def set_trajectory(self, times: np.ndarray, poses: np.ndarray) -> None:
        """Be at ``poses``, rad, at ``times`` on the clock, in place of the last ones. A goal under way goes first."""
        if not self.under_way and times[-1] > self.clock():
            self.begin([Step(TrajectoryTask(tool_motion(poses[-1:], robot=self.policy.robot)[0][0]))])
        if self.state is State.TRACKING and self.request and isinstance(self.request.task, TrajectoryTask):
            self._tracking.hear_trajectory(times, poses)

    def begin(self, steps: Sequence[Step], start_spread: float | None = None, patient: bool = False) -> Future[Outcome]:
        """Set about ``steps`` in place of what was being done, unless disabled or in fault.

        With ``start_spread``, rad, first train for every start that near to this one.
        """
        now = self.clock()
        job = Job(steps, patient, self.hand, self._present)
        if self.state in (State.DISABLED, State.FAULT):
            job.end(Cause.FAULT if self.error else Cause.DISABLED, self._reason)
            return job.outcome
        if self.request or not patient or self.hand.payload.held:
            self._practice.rounds = 0
        if not self.under_way and self._informed > -np.inf:
            self._informed = now  # only then, or a stream of goals would hide a long loss of input
        self._end_job(Cause.REPLACED, "a newer goal has come")
        self.job = job
        self._tracking.start()
        self._legs = job.legs()
        self._start_spread = start_spread
        self._begin(*self._set_about(next(self._legs), Request(steps[0].task, now), now))
        return job.outcome

    def cancel(self) -> None:
        """Stop, and drop the goal. A fault stays, and so does all that was learned."""
        self._practice.rounds = 0
        if self.error:
            self._begin(None, State.FAULT, self._reason)
            self._end_job(Cause.FAULT, self._reason)
        elif self._enabled:
            self._begin(None, State.IDLE, "no goal")
            self._end_job(Cause.CANCELLED, "the goal was cancelled")
        else:
            self._begin(None, State.DISABLED, "not enabled; set the parameter 'enabled'")
            self._end_job(Cause.DISABLED, self._reason)

    def enable(self, enabled: bool) -> None:
        """Any change drops the goal, and enabling clears a fault."""
        if enabled != self._enabled:
            self._enabled = enabled
            self.error = None if enabled else self.error
            self.cancel()

    def fail(self, error: ApgError) -> None:
        """Stop until ``clear_fault``, or a new enabling."""
        self.error = error
        self._reason = f"{error}; to go on, call {self.clear_fault_name} and send a goal"
        self.cancel()

    def clear_fault(self) -> bool:
        """Returns whether there was one. The arm then waits for a new goal."""
        if self.inputs.arm_fault:
            raise ArmError(f"the arm's own fault must be cleared first: {self.inputs.arm_fault}")
        if self.error is None:
            return False
        self.error = None
        self.cancel()
        return True

    def practise(self) -> None:
        """Once at the present goal, or else at one that soon comes, go back and reach for it again, a few times."""
        if self.state in (State.DISABLED, State.FAULT):
            raise InputError(f"cannot practise: {self.reason}")
        if self.hand.payload.held or (self.request and self.job and not self.job.patient):
            raise InputError("cannot practise a job, or with an object in the gripper")
        self._practice.rounds = self.settings.reach.practice_rounds
        self._practice.asked = self.clock()

    def set_model(self, fit: Fit) -> None:
        """Take in a model if it predicts this arm better, or well enough and has not only just begun again."""
        monitor = self.controller.monitor
        response = response_of(fit)
        misfit = monitor.misfit(response)
        seasoned = fit.samples > min(self.fit.samples, SEASONED)
        if (misfit < 1 and seasoned) or misfit < monitor.misfit(monitor.response):
            self.fit = fit
            monitor.use(response)

    # The tick.

    def tick(self) -> np.ndarray:
        """The command to send now, rad/s."""
        now = self.clock()
        if now - self.ticked > 2 * TICK or self.inputs.jumped:
            self.controller.monitor.interrupt()
        self.ticked = now
        self.hand.update(self.settings.cell.table_height)
        if self.inputs.changed or (self._postponed and self.controller.nominal is None):
            self._update_situation()
        missing = self._check_inputs(now)
        if missing or self.request is None:
            return self.hold(missing)
        self._held = ""
        try:
            return self._drive(self.request, now)
        except BrokenExecutor:
            self.executor.restart()
            self.fail(ApgError("the learner's process died, and has been started again"))
        except JobError as error:
            self._give_up(error.cause, str(error))
        except (InputError, ArmError) as error:
            self.fail(error)
        return self.hold("")

    def hold(self, reason: str) -> np.ndarray:
        """Zeros, in place of a tick in which the arm may not be driven. A training goes on meanwhile."""
        self.controller.stop()
        if self.state in (State.MOVING, State.EVADING):
            self._enter(State.FORECASTING, LOOKING)
        elif self.state is State.FOLLOWING:
            self._give_up(Cause.BLOCKED, reason)
        if self.state is not State.TRAINING:
            self._lookahead.forget()
        self._held = "" if self.state in (State.DISABLED, State.FAILED, State.FAULT) else reason
        self.controller.monitor.interrupt()  # nothing is measured in this tick, and the model must not be blamed for it
        return self.controller.rest()

    def _check_inputs(self, now: float) -> str:
        """Latch a fault or drop the goal, if it has come to that. Returns what is missing, if anything is."""
        inputs = self.inputs
        missing = self.inputs.missing(now)
        if inputs.arm_fault:
            self.fail(ArmError(inputs.arm_fault))
        elif inputs.jumped and self.under_way and self.request and self.request.poses:  # else it may be put anywhere
            self.fail(ArmError("the joint states jumped; check that they have one source, and are in radians"))
        elif self.under_way and self._informed > -np.inf and now - self._informed > LOST:
            self.fail(ArmError(f"for over {LOST:g} s: {missing or 'the control loop did not run'}"))
        inputs.jumped = False
        if not missing:
            self._informed = inputs.measured
        if not self.under_way and now - self._practice.asked > LONGEST_WAIT:
            self._practice.rounds = 0
        # A long training may finish, so that the goal can be sent again, but the arm does not then set off.
        may_expire = self.under_way and self.state is not State.TRAINING and self.controller.nominal is None
        if may_expire and self.request and (why := self.request.expiry(now, self.state is State.BLOCKED)):
            cause = self._blocking_cause() if self.state is State.BLOCKED else Cause.EXPIRED
            self._give_up(cause, f"the goal was dropped, with the arm {why} ({self.reason}); send it again")
        return missing

    def _drive(self, request: Request, now: float) -> np.ndarray:
        inputs = self.inputs
        controller = self.controller
        situation = self.situation
        assert situation is not None
        if situation.world.obstacle_speed:
            situation = replace(situation, elapsed=now - inputs.obstacles_seen)
        if request.holding and not self.hand.payload.held and self.under_way and self.state is not State.GRIPPING:
            raise JobError(Cause.DROPPED, "the gripper has lost the object that it held")
        if self.state is State.GRIPPING:
            if controller.still and not self.hand.gripper.busy:
                self._go_on(request, now)
        elif self.state is State.TRACKING:
            self._track(situation, request, now)
        elif self.state in (State.ARRIVED, State.PLANNING, State.RETURNING):
            self._practise(request, now)
        elif self.state not in (State.FOLLOWING, State.FAILED):
            self._take_answer(situation, request, now)
            self._ask(situation, request, now)
            self._take_answer(situation, request, now)  # in lock-step, it has come already

        driving = controller.nominal is not None
        if self.state in (State.MOVING, State.FOLLOWING) and (request.out_of_time(situation) or request.has_lasted):
            controller.stop()
        self.hand.obey_policy(controller.wanted_closure(self.policy))
        guarded = for_evasion(situation, inputs.position) if self.state is State.EVADING else situation
        command = controller.tick(guarded, inputs.position, inputs.velocity, now - inputs.measured)
        if driving:
            request.renew(now)
            request.record(inputs.position, inputs.velocity)
            if controller.nominal is None:
                self._stopped(situation, request, now)
        return command

    def _is_reaching(self, request: Request) -> bool:
        """Whether the arm is making for the goal itself, and not first lifting what it holds."""
        return self.state in REACHING and not request.task.straight

    def _track(self, situation: Situation, request: Request, now: float) -> None:
        tracker = self._tracking.tracker
        if tracker.trajectory and not self._tracking.trajectory_holds:
            self._begin(None, State.IDLE, "the policy's trajectory has run out, and no newer one has come")
            self._end_job(Cause.DONE, self._reason)
        elif not (tracker.trajectory or self._tracking.goal_moves):
            self.controller.stop()
            self._lookahead.forget()
            request.set_off = len(request.poses)
            self._enter(State.FORECASTING, LOOKING)
        else:
            self._tracking.lead_up_from(self.inputs.position)
            self.controller.engage(tracker)
            self._take_answer(situation, request, now)
            if situation.settings.may_learn:
                self._lookahead.bend(situation, now, self.controller.monitor.response, self._arm_state(), tracker)
                self._take_answer(situation, request, now)
            else:
                tracker.detour = None

    def _go_on(self, request: Request, now: float) -> None:
        """A leg of the job has ended."""
        assert self.job is not None
        leg = next(self._legs, None)
        if leg is None:
            done = self.job.summary
            self._enter(State.ARRIVED, f"{done}, though {request.doubt}" if request.doubt else done)
            self._end_job(Cause.DONE, self._reason)
            self._practise(request, now)
            return
        self.request, state, reason = self._set_about(leg, request, now)
        self._enter(state, reason)
        self._lookahead.start_afresh()
        self._update_situation()

    def _set_about(self, leg: Leg, request: Request, now: float) -> tuple[Request, State, str]:
        """The request, the state and the reason with which ``leg`` begins, after ``request``."""
        if isinstance(leg, Wait):
            return replace(request, renewed=now), State.GRIPPING, leg.reason
        if isinstance(leg.task, TrajectoryTask):
            return Request(leg.task, now, holding=leg.holding), State.TRACKING, "following the policy's trajectory"
        spread = self._start_spread
        self._start_spread = None
        request = Request(leg.task, now, spread or 0.0, grip=leg.grip, holding=leg.holding)
        request.skill = SkillController(self.policy.robot.joint_count) if leg.task.endless else None
        return (request, State.FORECASTING, LOOKING) if spread is None else (request, State.TRAINING, LEARNING)

    def _ask(self, situation: Situation, request: Request, now: float) -> None:
        """Put a question to the model, if there is cause to."""
        lookahead = self._lookahead
        controller = self.controller
        if lookahead.pending and lookahead.improving and lookahead.outdated(situation, now):
            lookahead.forget()  # a world that has changed comes first
        if lookahead.pending and self.state is not State.TRAINING:
            if controller.nominal is None and lookahead.overdue(situation, now):
                self._held = "the learner's process is not answering"
        elif controller.nominal is None and must_evade(situation, self._arm_state()):
            self._enter(State.FORECASTING, LOOKING)
            lookahead.evade(situation, now, self._arm_state())
        elif self.state is State.TRAINING and not lookahead.pending:
            known = self.library.serving(situation)
            response = controller.monitor.response
            lookahead.train(situation, now, response, known, self._arm_state(), request.start_spread, request.skill)
            request.start_spread = 0.0
        elif self.state is State.TRAINING:
            if lookahead.interrupt_if_outdated(situation, now):
                request.attempts = 0
        elif self.state is State.MOVING and (first := request.first_way) and not request.improved:
            request.improved = True
            assert isinstance(first.actor, JointPath)
            lookahead.improve(situation, now, controller.monitor.response, self._arm_state(), first.actor)
        elif self._forecast_is_due(situation, request, now):
            detours = self.library.serving(situation)
            response = controller.monitor.response
            driving = controller.nominal if self.state is State.MOVING else None
            lookahead.forecast(situation, now, response, detours, self._arm_state(), driving, request.skill)

    def _forecast_is_due(self, situation: Situation, request: Request, now: float) -> bool:
        if self.state is State.BRAKING and self.controller.still:
            self._enter(State.FORECASTING, LOOKING)
            return True
        if self._lookahead.outdated(situation, now):
            request.attempts = 0
            return True
        choice = self.choice if self.state is State.MOVING else None
        detour_path = choice.path if choice and choice.place is not None else None
        return self._lookahead.due(situation, now, detour_path, self.inputs.position)

    def _take_answer(self, situation: Situation, request: Request, now: float) -> None:
        match self._lookahead.answer(now):
            case Choice() as choice:
                self._chosen(choice, situation, request)
            case Training() as training if self._lookahead.improving:
                self._improved(training, situation, request)
            case Training() as training:
                self._trained(training, situation, request)
            case Bend(detour):
                self._tracking.tracker.detour = detour
            case Evasion() as evasion:
                self._enter(State.EVADING, "stepping aside from an oncoming obstacle")
                self.controller.engage(evasion)

    def _chosen(self, choice: Choice, situation: Situation, request: Request) -> None:
        if self.choice and not len(choice.policy_path):
            choice = replace(choice, policy_path=self.choice.policy_path)
        self.choice = choice
        request.doubt = choice.screening.doubt or request.doubt
        if choice.found:
            self.library.add_first_way(choice.found, situation)
        settings = situation.settings
        arrives = choice.arrives
        refusal = choice.screening.refusal or ("" if settings.may_learn else choice.miss)
        arrival = len(choice.path) * REVIEW_EVERY * TICK
        if (
            arrives
            and settings.reach.authority
            and not request.skill
            and threatened(situation, choice.path[-1], arrival)
        ):
            arrives = False  # since an arm that has arrived stays put
            refusal = "an obstacle is heading for the goal"
        if self.state is State.EVADING and not arrives:
            return
        # With no learning to be had, the best that there is goes as far as the guard lets it.
        if arrives or not (refusal or settings.may_learn or must_evade(situation, self._arm_state())):
            if self.state is not State.MOVING:
                self.controller.stop()
                request.set_off = len(request.poses)
                request.improved = situation.task.straight or not settings.may_learn
            detour = choice.detour(self._lookahead.offered)
            actor = detour.actor if detour else None
            request.first_way = detour if detour in self.library.unimproved else None
            adapted = ON_THE_WAY if request.first_way and not request.improved else ADAPTED
            self._enter(State.MOVING, "the policy alone" if actor is None else adapted)
            if request.skill:
                request.skill.actor = actor
                self.controller.engage(request.skill)
            else:
                self.controller.drive(actor, request.dither)
            return
        self.controller.stop()
        if self.state is State.BRAKING:
            return  # what was learned begins where the arm comes to rest
        if refusal or request.attempts >= ATTEMPTS:
            request.refused = bool(choice.screening.refusal)
            self._block(refusal or request.failure)
        elif self.state is State.MOVING:  # the way has closed, and a first way may carry on from the arm's motion
            self._lookahead.start_afresh()
            self._enter(State.FORECASTING, LOOKING)
        else:
            self._enter(State.TRAINING, LEARNING)

    def _trained(self, training: Training, situation: Situation, request: Request) -> None:
        self.training = training
        self.library.add(() if training.trouble else training.detours, situation)
        request.attempts += 1
        request.doubt = request.doubt or training.doubt
        if training.trouble and not self._lookahead.cut_short:
            request.failure = training.trouble
            request.refused = training.refused
            self._block(training.trouble)
        else:
            self._lookahead.forget()
            self._enter(State.FORECASTING if self.controller.still else State.BRAKING, LOOKING)

    def _improved(self, training: Training, situation: Situation, request: Request) -> None:
        """What was learned on the way is kept, and takes over if it tests better from where the arm now is."""
        self.training = training
        self.library.add(training.detours, situation)
        self._enter(State.MOVING, ADAPTED)
        self.library.unimproved -= {request.first_way}
        if training.detours and request.first_way:
            response = self.controller.monitor.response
            detours = (request.first_way, *training.detours)
            self._lookahead.compare(situation, self.clock(), response, detours, self._arm_state())

    def _stopped(self, situation: Situation, request: Request, now: float) -> None:
        """What was driving has got where it was going, or is stuck."""
        self._lookahead.forget()
        arrived = self.controller.arrived or request.has_lasted
        pose = self.inputs.position
        if self.state is State.TRACKING:  # held up by the guard; the next tick takes up the chase again
            self._tracking.tracker.detour = None
        elif self.state is State.EVADING:
            self._enter(State.FORECASTING, LOOKING)
        elif self.state is State.RETURNING:
            if not arrived:
                raise ArmError("the way back to the start is blocked")
            self._practice.rounds -= 1
            self.request = Request(request.task, now, dither=True)
            self._enter(State.FORECASTING, LOOKING)
        elif not arrived:
            self._stuck(situation, request)
        elif mishap := describe_overlap(situation, pose) or situation.broken_bound(*request.motion):
            self._give_up(Cause.BLOCKED, f"the tool is at the goal, but {mishap}")
        else:
            self._go_on(request, now)

    def _stuck(self, situation: Situation, request: Request) -> None:
        settings = situation.settings
        request.attempts += 1
        request.failure = f"the arm has stopped making progress, {describe_stop(situation, self.inputs.position)}"
        if self.state is State.FOLLOWING:
            self._give_up(Cause.BLOCKED, request.failure)
        elif settings.may_learn and request.attempts < ATTEMPTS:
            self._enter(State.FORECASTING, LOOKING)
        else:
            if not settings.may_learn and self.library.detours and settings.reach.authority:
                request.failure += f"; {why_no_help(self.library.detours, situation)}"
            self._lookahead.settle(situation)
            request.refused = False
            self._block(request.failure)

    def _practise(self, request: Request, now: float) -> None:
        practice = self._practice
        if self.state is State.ARRIVED and practice.rounds:
            request.renew(now)
            practice.plan(request.poses, now)
            # Whoever asks for the goal again must wait until the arm is back there.
            self.job = Job([Step(request.task)], True, self.hand, self._present)
            self._enter(State.PLANNING, "planning the way back")
        elif self.state is State.PLANNING and practice.ready(self.inputs.position, now):
            self._enter(State.RETURNING, "going back to the start")
        if self.state is State.RETURNING and practice.follower:
            self.controller.engage(practice.follower)  # again, if the arm was held

    def _block(self, reason: str) -> None:
        """There is no way now. A plain goal waits for one, and so does a job while obstacles move."""
        assert self.job is not None and self.situation is not None
        if self.job.patient or self.situation.world.obstacle_speed:
            self._enter(State.BLOCKED, reason)
        else:
            self._give_up(self._blocking_cause(), reason)

    def _blocking_cause(self) -> Cause:
        return Cause.REFUSED if self.request and self.request.refused else Cause.BLOCKED

    def _give_up(self, cause: Cause, reason: str) -> None:
        assert self.job is not None
        self.controller.stop()
        self._lookahead.forget()
        self._enter(State.FAILED, self.job.about_step(reason))
        self._end_job(cause, self._reason)

    def _end_job(self, cause: Cause, reason: str) -> None:
        """A stroke of the gripper that has begun is left to finish, since half a grasp is the worst of both."""
        self.hand.gripper.command = None
        self._legs = iter(())
        if self.job:
            self.job.end(cause, reason)

    def _enter(self, state: State, reason: str) -> None:
        """A step that the loop takes by itself."""
        assert state is self.state or state in NEXT[self.state], f"from {self.state} to {state}"
        self.state = state
        self._reason = reason

    def _begin(self, request: Request | None, state: State, reason: str) -> None:
        """A step that it is made to take, from any state."""
        self.controller.stop()
        self._lookahead.start_afresh()
        self.request = request
        self.state = state
        self._reason = reason
        self._held = ""
        self._update_situation()

    def _update_situation(self) -> None:
        """Limits hold at once. New costs and tasks wait until the arm stops, since they would void its detour."""
        inputs = self.inputs
        settings = self.inputs.strictest_settings()
        inputs.changed = False
        retasked = (settings.cost, settings.task) != (self.settings.cost, self.settings.task)
        self._postponed = retasked and self.controller.nominal is not None
        if self._postponed:
            settings = replace(settings, cost=self.settings.cost, task=self.settings.task)
        elif settings.cost != self.settings.cost:
            self.library.outdate()
        self.settings = settings
        self.situation = None
        if self.request:
            task = self.request.task.under(settings.reach)
            obstacles = self.hand.obstacles(self.request)
            grip = replace(self.request.grip, closure=0.0 if self.policy.gripper_output else self.hand.gripper.shape)
            self.situation = Situation(self.policy, task, obstacles, settings, inputs.arm_limits, grip=grip)

    def _present(self) -> tuple[Situation, np.ndarray]:
        assert self.situation is not None
        return self.situation, self.inputs.position

    def _arm_state(self) -> np.ndarray:
        """As last measured, with the commands in flight."""
        state = self.controller.monitor.state.copy()
        state[0, Q] = self.inputs.position
        state[0, VELOCITY] = self.inputs.velocity
        return state
