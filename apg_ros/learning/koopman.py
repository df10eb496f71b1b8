"""A Koopman model with input delay, learned online by recursive least squares.

The state is lifted to z = [x, 1, g(x)], and z⁺ = A z + B₀ u + B₁ u', where u is the command sent ``delay`` ticks ago
and u' the one before it. Since x is inside z, C = [I 0]. A system may be made of several independent *blocks* that
share the delay; the first axis of every array is the block.

The recursion is kept in information form: one running sum of outer products holds the evidence for every delay at
once, and the simplest model that explains it is the one in force.
"""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from apg_ros.learning.fit import Fit
from apg_ros.learning.lifting import descend_lifting

WINDOW = 1200  # samples kept, to train the lifting on and to lift again when it changes
# A richer model must cut the squared error by these factors to be chosen.
EXTRA_TAP = 1.25
EXTRA_FEATURES = 2.0


class _Structure(NamedTuple):
    """Which of the optional terms a model has."""

    two_taps: bool  # B₁ u'
    lifted: bool  # g(x)
    lifted_commands: bool  # all of u, and not only its plain columns
    handicap: float  # on its squared error


SIMPLEST_FIRST = tuple(
    _Structure(two_taps, *lifting, handicap=(EXTRA_TAP if two_taps else 1) * (EXTRA_FEATURES if any(lifting) else 1))
    for lifting in [(False, False), (False, True), (True, False)]
    for two_taps in (False, True)
)


class Koopman:
    """Learns a ``Fit``, starting from a prior one.

    ``doubt`` is how far each of the prior's columns may be wrong, for x and then for the constant; a state with no
    doubt is not lifted either. ``noise`` is the error expected of a measured state, which sets the ridge.

    Noise in a measured state biases least squares, the more so the smoother the commands are. With ``instrumented``,
    a linear model is fitted with the commands as instrumental variables instead. They must then explain the state.

    The columns of a command after the first ``plain_commands`` are a lifting of it, which must earn its place too.
    """

    def __init__(
        self,
        prior: Fit,
        doubt: np.ndarray,
        longest_delay: int,
        noise: float,
        window: int = WINDOW,
        instrumented: bool = False,
        plain_commands: int | None = None,
    ) -> None:
        self.fit = prior
        self._prior = prior
        self._instrumented = instrumented
        blocks, _, self._lifted_size, self._command_size = prior.inputs.shape
        self._state_size = len(doubt) - 1
        self._noise = noise
        self._is_plain = np.arange(self._command_size) < (plain_commands or self._command_size)
        self.may_lift = True
        self._liftable = doubt[:-1] > 0
        features = np.ones(self._lifted_size - len(doubt))
        column_doubts = np.r_[doubt, 0.05 * features, np.ones(2 * self._command_size)]
        self._ridge = (noise / np.maximum(column_doubts, 1e-9)) ** 2
        # Evidence columns: z, the commands from the newest to the oldest, and z⁺.
        taps = self._command_size * np.arange(longest_delay + 1)[:, None] + np.arange(2 * self._command_size)
        lifted = np.arange(self._lifted_size)
        self._columns = np.array([np.r_[lifted, self._lifted_size + tap] for tap in taps])
        width = self._columns.max() + 1 + self._lifted_size
        self._evidence = np.zeros((blocks, width, width))
        self._window: deque[tuple[np.ndarray, ...]] = deque(maxlen=window)
        self._samples = prior.samples

    def learn(
        self, states: np.ndarray, commands: np.ndarray, outcomes: np.ndarray, usable: np.ndarray, forgetting: float
    ) -> None:
        """Take in a batch of ticks, oldest first, and update ``fit``.

        States and outcomes are (ticks, blocks, n). Commands are (ticks, blocks, longest delay + 2, m), this tick's
        first. ``usable``, (ticks, blocks), marks the samples to learn from; the rest cause no forgetting either.
        """
        self._window.extend(zip(states, commands, outcomes, usable, strict=True))
        self._samples += len(states)
        self._absorb(states, commands, outcomes, usable, forgetting)
        self.fit = self._simplest()

    def train_lifting(self, rate: float, forgetting: float) -> None:
        """Descend the lifting on the recent window with the matrices held, then lift that window again."""
        states, commands, outcomes, usable = map(np.array, zip(*self._window, strict=True))
        solutions, _ = self._solve(self._evidence, _Structure(True, True, False, 1.0))
        held = self._as_fit(self.fit.delay, solutions)
        weights, offsets = descend_lifting(held, states, commands, outcomes, usable, self._liftable, rate)
        self.fit = replace(self.fit, lifting_weights=weights, lifting_offsets=offsets)
        self._evidence[:] = 0
        self._absorb(states, commands, outcomes, usable, forgetting)
        self.fit = self._simplest()

    def _absorb(
        self, states: np.ndarray, commands: np.ndarray, outcomes: np.ndarray, usable: np.ndarray, forgetting: float
    ) -> None:
        flat_commands = commands.reshape(*usable.shape, -1)
        rows = np.concatenate([self.fit.lift(states), flat_commands, self.fit.lift(outcomes)], axis=-1)
        count = np.count_nonzero(usable, axis=0)
        ages = count - usable.cumsum(axis=0)  # in usable samples
        weights = np.where(usable, forgetting**ages, 0)
        self._evidence *= (forgetting**count)[:, None, None]
        self._evidence += (rows * weights[..., None]).transpose(1, 2, 0) @ rows.transpose(1, 0, 2)

    def _simplest(self) -> Fit:
        """The structure and the delay with the least error, after each structure's handicap."""
        choices = []
        for structure in SIMPLEST_FIRST if self.may_lift else SIMPLEST_FIRST[:2]:
            if structure.lifted_commands and self._is_plain.all():
                continue
            solutions, errors = self._solve(self._evidence, structure)
            # Without evidence, or between equals, the prior's delay stands.
            errors = errors + self._noise**2 * (1 + np.abs(np.arange(len(errors)) - self._prior.delay))
            choices.append((errors.min() * structure.handicap, int(errors.argmin()), structure, solutions))
        _, delay, structure, solutions = min(choices, key=lambda choice: choice[0])
        if self._instrumented and not structure.lifted:
            solutions, _ = self._solve(self._explained_by_commands(structure), structure)
        return self._as_fit(delay, solutions)

    def _explained_by_commands(self, structure: _Structure) -> np.ndarray:
        """The evidence, with every column replaced by its regression on the commands: the first of two stages."""
        commands = np.arange(self._lifted_size, len(self._evidence[0]) - self._lifted_size)
        commands = commands[np.resize(self._is_plain | structure.lifted_commands, len(commands))]
        cross = self._evidence[:, commands]
        gram = cross[:, :, commands] + 1e-3 * self._noise**2 * np.eye(cross.shape[1])
        return cross.transpose(0, 2, 1) @ np.linalg.solve(gram, cross)

    def _solve(self, evidence: np.ndarray, structure: _Structure) -> tuple[np.ndarray, np.ndarray]:
        """For each delay, [A B₀ B₁] transposed, drawn towards the prior, and its summed squared error in x."""
        size = self._lifted_size
        first_tap, second_tap = self._prior.inputs.swapaxes(0, 1)
        taps = [first_tap, second_tap] if structure.two_taps else [first_tap + second_tap, np.zeros_like(second_tap)]
        prior = np.concatenate([self._prior.transition, *taps], axis=-1).transpose(0, 2, 1)

        free = np.ones(len(self._ridge), bool)  # the terms that this structure has
        free[self._state_size + 1 : size] = structure.lifted
        used = self._is_plain | structure.lifted_commands
        free[size:] = np.append(used, used & structure.two_taps)
        columns = self._columns[:, free]
        prior = prior[:, None, free]
        ridge = np.diag(self._ridge[free])

        gram = evidence[:, columns[:, :, None], columns[:, None, :]]
        cross = evidence[:, columns, -size:]
        unexplained = cross - gram @ prior
        change = np.linalg.solve(gram + ridge, unexplained)
        explained = (prior * (cross + unexplained) + change * unexplained).sum(axis=2)
        errors = np.diagonal(evidence, axis1=1, axis2=2)[:, None, -size:] - explained
        solutions = np.zeros((*gram.shape[:2], len(free), size))
        solutions[:, :, free] = prior + change
        return solutions, np.maximum(errors[..., : self._state_size].sum(axis=(0, 2)), 0)

    def _as_fit(self, delay: int, solutions: np.ndarray) -> Fit:
        matrices = solutions[:, delay].transpose(0, 2, 1)
        transition, *taps = np.split(matrices, [self._lifted_size, self._lifted_size + self._command_size], axis=-1)
        return replace(self.fit, delay=delay, transition=transition, inputs=np.stack(taps, 1), samples=self._samples)
