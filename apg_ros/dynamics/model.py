"""The Koopman model of the arm: one block for each joint, learned from joint states and commands alone."""

from collections import deque
from dataclasses import replace

import numpy as np

from apg_ros.arm.robot import TICK, Robot
from apg_ros.dynamics.losses import MOST, SCALES, lift_commands
from apg_ros.dynamics.response import (
    DECAY,
    DELAY,
    DRIFT,
    FIRST,
    FREE_SPEED,
    KNOTS,
    LEAD,
    LONGEST_DELAY,
    LOSSES,
    SECOND,
    TRAVEL,
)
from apg_ros.errors import InputError
from apg_ros.learning.fit import Fit
from apg_ros.learning.koopman import Koopman
from apg_ros.safety.feedback import ACTING, jumped
from apg_ros.settings import KoopmanSettings

NOMINAL_DELAY = 3  # ticks, as measured on a real arm
BATCH = 5  # ticks between two fits, while most joints have shown little
LATER_BATCH = 20  # and from then on
LIFTING_EVERY = 600  # ticks of motion between two trainings of the lifting
EVIDENT = 15  # ticks of free motion after which a joint's own fit stands
STILL = 0.003  # rad/s: commands below this say nothing about the arm
ANSWER = 0.3  # share of its commanded speed at which a joint has answered
GENTLE = 0.6  # share of the most change in a tick under which a joint moves freely
ABRUPT = 5.0  # times that change, from which a command counts as a jump
SCATTER = 3.0  # times the median second difference of the smoothest joint's velocity
# A block's state is (q - q̇ TICK / 2, q̇). Its first part then gains q̇ TICK each tick whatever the command does, so
# the prior for that row holds on any arm.
TO_BLOCK = np.array([[1, -TICK / 2], [0, 1]])
FROM_BLOCK = np.linalg.inv(TO_BLOCK)


def nominal_fit(robot: Robot) -> Fit:
    return _prior(robot.joint_count)


def _prior(joints: int) -> Fit:
    """Each joint takes its commanded speed three ticks late, and the lifting has no say yet."""
    offsets = np.array([-1.5, 0.0, 1.5, 0.0])
    weights = np.column_stack([np.zeros(4), [3.0, 3.0, 3.0, 12.0]])
    transition = np.zeros((7, 7))
    inputs = np.zeros((2, 7, 1 + len(SCALES)))
    transition[0, :2] = (1, TICK)
    transition[2, 2] = 1
    inputs[0, 1, 0] = 1
    transition, inputs, weights, offsets = (np.array([one] * joints) for one in (transition, inputs, weights, offsets))
    return Fit(NOMINAL_DELAY, transition, inputs, weights, offsets)


def parse_fit(robot: Robot, text: str, source: str) -> Fit:
    try:
        fit = nominal_fit(robot).like(text)
    except (ValueError, TypeError) as error:
        raise InputError(f"{source}: not a model of this arm: {error}") from None
    if not 0 <= fit.delay <= LONGEST_DELAY:
        raise InputError(f"{source}: 'delay' must be from 0 to {LONGEST_DELAY} ticks, not {fit.delay}")
    return fit


def df_du(fit: Fit) -> np.ndarray:
    """The change of (q, q̇) per unit of command over the tick in which it first acts, (2 joints, joints)."""
    response = response_of(fit)  # what the learner differentiates
    push = response[:, FIRST] + response[:, SECOND]
    return np.vstack([np.diag(response[:, LEAD] * push), np.diag(push)])


def response_of(fit: Fit) -> np.ndarray:
    """The model as the kernels run it. A joint whose fit is no velocity servo at all keeps the nominal response."""
    response = _tabulate(fit)
    pace = -response[:, DECAY]
    push = response[:, FIRST] + response[:, SECOND]
    sensible = (pace > 0.05) & (pace < 1.5) & (push > 0.3 * pace) & (push < 2 * pace)
    response[:, TRAVEL] = response[:, TRAVEL].clip(TICK, 1.05 * TICK)  # a young fit could shorten every motion
    sensible &= (np.abs(response[:, DRIFT:]) <= 0.7 * pace[:, None] * np.abs(KNOTS) + 1e-9).all(axis=1)
    if not sensible.all():
        response[~sensible, DECAY:] = _tabulate(_prior(len(response)))[~sensible, DECAY:]
    return response


def _tabulate(fit: Fit) -> np.ndarray:
    joints = len(fit.transition)
    response = np.zeros((joints, DRIFT + len(KNOTS)))
    response[:, DELAY] = fit.delay
    response[:, DECAY] = fit.transition[:, 1, 1] - 1
    response[:, [FIRST, SECOND]] = fit.inputs[:, :, 1, 0]
    moved, pushed = fit.input_slope()[:, :, 0].T
    # Noise can make this ratio anything, but a change of speed takes effect somewhere within its tick.
    early = (moved / np.maximum(pushed, 0.01)).clip(-TICK / 2, TICK / 2)
    response[:, TRAVEL] = fit.transition[:, 0, 1] - early * response[:, DECAY]
    response[:, LEAD] = TICK / 2 + early
    lost = fit.input_slope()[:, 1, 1:] / np.maximum(pushed, 0.01)[:, None]
    response[:, LOSSES] = (SCALES * lost).clip(0, MOST)
    at_knots = np.column_stack([0 * KNOTS, KNOTS])[:, None].repeat(joints, axis=1)
    response[:, DRIFT:] = (fit.lift(at_knots)[..., 3:] * fit.transition[:, 1, 3:]).sum(axis=-1).T
    return response


class ArmModel:
    """Feeds the Koopman model one control tick at a time."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        # A joint's answer does not depend on its angle, and with no command it stays at rest: no doubt about either.
        self._koopman = Koopman(
            nominal_fit(robot), np.array([0, 0.3, 0]), LONGEST_DELAY, noise=1e-3, instrumented=True, plain_commands=1
        )
        self._velocities: deque[np.ndarray] = deque(maxlen=5)
        self._commands: deque[np.ndarray] = deque(maxlen=LONGEST_DELAY + 2)
        self._state = np.zeros((robot.joint_count, 2))
        self._waiting: deque[tuple[np.ndarray, ...]] = deque()
        self._since_answer = np.zeros(robot.joint_count)  # ticks
        self._batch: list[tuple[np.ndarray, ...]] = []
        self._since_lifting = 0
        self._scatter = 0.0  # rad/s that noise can add to a change of velocity
        self._evidence = np.zeros(robot.joint_count)  # ticks in which each joint moved freely
        self.fit = self._koopman.fit

    def interrupt(self) -> None:
        """The next tick does not follow on from the last."""
        self._commands.clear()
        self._velocities.clear()
        self._waiting.clear()

    def observe(
        self, position: np.ndarray, velocity: np.ndarray, command: np.ndarray, settings: KoopmanSettings
    ) -> None:
        """Take in the arm's state at one tick, and the command sent at that moment."""
        state = np.column_stack([position, velocity]) @ TO_BLOCK.T
        if self._velocities:
            last_position, last_velocity = (self._state @ FROM_BLOCK.T).T
            if jumped(self._robot, last_position, last_velocity, position, TICK):
                self.interrupt()
        self._velocities.append(velocity)
        if not self._commands and np.abs(velocity).max() < STILL:
            self._commands.extend([np.zeros_like(command)] * (LONGEST_DELAY + 2))
        elif settings.learn and len(self._commands) == self._commands.maxlen:
            self._gather(state)
        self._state = state
        self._commands.appendleft(command)
        if len(self._batch) >= (BATCH if np.median(self._evidence) < EVIDENT else LATER_BATCH):
            self._learn(settings)

    def _gather(self, state: np.ndarray) -> None:
        """A joint's samples wait until it moves as it is asked to: a controller that is off must teach nothing."""
        commands = np.array(self._commands).T
        asked = np.abs(commands).max(axis=1)
        usable = (asked > STILL) & (asked < FREE_SPEED * self._robot.speed_limit) & ~self._saturated(commands)
        silent = np.abs(state[:, 1]) < np.maximum(ANSWER * asked, 3 * STILL)
        self._since_answer = np.where(silent, self._since_answer + 1, 0)
        self._waiting.append((self._state, commands, state, usable))
        while self._waiting:
            *sample, usable = self._waiting[0]
            answered = usable & (self._since_answer < len(self._waiting))
            if (answered != usable).any() and len(self._waiting) < ACTING:
                break
            self._waiting.popleft()
            if answered.any():
                self._batch.append((*sample, answered))

    def _learn(self, settings: KoopmanSettings) -> None:
        states, commands, outcomes, usable = map(np.array, zip(*self._batch, strict=True))
        self._batch.clear()
        self._koopman.may_lift = settings.lifted
        commands = lift_commands(self._robot, commands, (states @ FROM_BLOCK.T)[..., 0])
        self._koopman.learn(states, commands, outcomes, usable, settings.forgetting)
        if len(states) == LATER_BATCH:
            self._scatter = SCATTER * np.median(np.abs(np.diff(states[..., 1], 2, axis=0)), axis=0).min()
        self._since_lifting += len(states)
        if self._since_lifting >= LIFTING_EVERY and settings.lifting_rate and settings.lifted:
            self._since_lifting = 0
            self._koopman.train_lifting(settings.lifting_rate, settings.forgetting)
        self._evidence += (usable & (np.abs(states[..., 1]) > 3 * STILL)).sum(axis=0)
        self.fit = self._shared_out(self._koopman.fit)

    def _shared_out(self, fit: Fit) -> Fit:
        """Slow joints are mostly at their limits. Until they show more, they are taken to be like the best known."""
        source = np.where(
            self._evidence < min(EVIDENT, self._evidence.max()), self._evidence.argmax(), np.arange(len(self._evidence))
        )
        return replace(fit, **{name: value[source] for name, value in vars(fit).items() if np.ndim(value)})

    def _saturated(self, commands: np.ndarray) -> np.ndarray:
        """Which joints may have been at their acceleration limit, which is known, and no part of the model.

        Uneven ticks and noise blur that limit, and a single tick at it would be taken for a long lag.
        """
        velocities = self._velocities
        most = self._robot.acceleration_limit * TICK
        last = np.abs(velocities[-1] - velocities[-2])
        recent = np.abs(velocities[-1] - velocities[0]) / 4
        # Ticks must not be picked by their noise, or those that are left would show a joint as sluggish.
        steep = np.maximum(last - self._scatter, recent) > GENTLE * most
        return steep | (np.abs(np.diff(commands)).max(axis=1) > ABRUPT * most)
