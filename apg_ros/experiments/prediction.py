"""The Koopman model's predictions beside those of plain linear least squares, on episodes that neither has seen."""

from collections.abc import Callable, Sequence

import numpy as np

from apg_ros.learning.dynamics import LearnedDynamics

LEARNED_FROM = 10  # episodes
TESTED_ON = 5
HORIZONS = 1, 20  # steps


def model_errors(
    history: Sequence[tuple[np.ndarray, np.ndarray]], scale: np.ndarray, random: np.random.Generator
) -> dict[str, float]:
    """Root mean square errors in units of ``scale``, for actions from -1 to 1; none if the history is too short."""
    tests = [episode for episode in history[LEARNED_FROM:][:TESTED_ON] if len(episode[1]) >= max(HORIZONS)]
    if not tests:
        return {}
    trainings = [(states[:-1], actions, states[1:]) for states, actions in history[:LEARNED_FROM] if len(actions)]
    ones = np.ones(tests[0][1].shape[1])
    koopman = LearnedDynamics(scale, -ones, ones, random)
    for training in trainings:
        koopman.learn(*training)
    states, actions, outcomes = map(np.concatenate, zip(*trainings, strict=True))
    linear = np.linalg.lstsq(_affine(states, actions), outcomes, rcond=None)[0]
    models = {"Koopman": lambda x, u: koopman(x, u)[0], "linear": lambda x, u: _affine(x, u) @ linear}
    return {
        f"{name}, {horizon}-step": float(
            np.sqrt(np.square(np.concatenate([_misses(model, *test, horizon) for test in tests]) / scale).mean())
        )
        for horizon in HORIZONS
        for name, model in models.items()
    }


def _affine(states: np.ndarray, actions: np.ndarray) -> np.ndarray:
    return np.column_stack([states, actions, np.ones(len(states))])


def _misses(model: Callable[..., np.ndarray], states: np.ndarray, actions: np.ndarray, horizon: int) -> np.ndarray:
    """From every state of an episode, with the recorded actions."""
    predicted = states[:-horizon]
    for step in range(horizon):
        predicted = model(predicted, actions[step:][: len(predicted)])
    return predicted - states[horizon:]
