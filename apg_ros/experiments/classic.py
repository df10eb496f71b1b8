"""The experiments on cartpole and the lunar lander."""

from itertools import pairwise
from typing import Any

import numpy as np

from apg_ros.experiments import cartpole
from apg_ros.experiments.curve import Run, Score
from apg_ros.experiments.plan import Plan
from apg_ros.experiments.prediction import model_errors
from apg_ros.experiments.trial import Trial
from apg_ros.learning.generic import PolicyFunction
from apg_ros.learning.tuner import RehearsalSettings, Tuner

KEPT_UPDATES = 80  # rows of ``Run.updates``, at most


def run_classic(plan: Plan) -> None:
    run = plan.run
    trial, policy, options = _set_up(run)
    if plan.printed:
        options |= {"settings": plan.printed.replay, "noise": plan.printed.noise}
    tuner = Tuner(trial.make_env(), policy, trial.cost, scale=trial.scale, seed=2 * run.seed, **options)

    def episode() -> tuple[Score, int]:
        tuner.episode()
        return trial.score(tuner), tuner.steps

    run.add(trial.score(tuner), 0)
    plan.follow(episode)
    run.updates = _thinned(np.array(tuner.progress))
    if "dynamics" not in options:
        run.model_errors = model_errors(tuner.history, np.array(trial.scale), np.random.default_rng(run.seed))


def _set_up(run: Run) -> tuple[Trial, PolicyFunction, dict[str, Any]]:
    """The experiment, its original policy, and the tuner's options. Nothing but that policy carries over."""
    if run.experiment == "lunar-lander":
        from apg_ros.experiments import lander  # cartpole needs no Box2D

        # An early flight can stray by a hundred metres, and rollouts from there would drown the last half metre.
        settings = RehearsalSettings(discount=0.98, critic_rate=0.003, memory=3)
        return lander.TRIAL, lander.land, {"noise": 0.3, "settings": settings}
    if run.experiment == "cartpole-lqr":
        settings = RehearsalSettings(actor_rate=0.03)  # a gain matrix has few weights, and each has far to go
        return cartpole.TRIAL, cartpole.lqr(), {"width": 0, "dynamics": cartpole.true_dynamics, "settings": settings}
    balance = cartpole.trained_balance(2 * run.seed + 1)
    run.pretraining_steps = balance.steps
    return cartpole.TRIAL, balance, {}


def _thinned(progress: np.ndarray) -> list[list[float]]:
    """``Run.updates``, evenly spaced on a logarithmic axis."""
    losses, norms = progress[np.isfinite(progress).all(axis=1)].T
    ends = np.unique(np.geomspace(1, len(losses), KEPT_UPDATES).round().astype(int)).tolist()
    return [[end, losses[start:end].mean(), norms[norms > 0][:end].min()] for start, end in pairwise([0, *ends])]
