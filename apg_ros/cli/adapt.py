"""``apg adapt``: learns a scene on a simulated arm, and saves the adapter."""

import argparse
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

import numpy as np

from apg_ros.adaptation.choice import choose
from apg_ros.adaptation.store import FILE_NAME, save_adapter, stored_adapter
from apg_ros.arm.robot import TICK
from apg_ros.cli.console import STARTING, progress
from apg_ros.cli.recording import ending_as_adapter, recording
from apg_ros.cli.simulation import open_simulation, simulation_parser
from apg_ros.dynamics.model import response_of
from apg_ros.dynamics.response import at_rest
from apg_ros.errors import ApgError
from apg_ros.reach.forecast import forecast
from apg_ros.reach.situation import Situation
from apg_ros.runtime.lockstep import MOST_EPISODES, Adaptation, adapt

_tell = partial(print, flush=True)


def main(arguments: Sequence[str]) -> int:
    """A job that is not done is an ``ApgError``."""
    options = simulation_parser("adapt", "Learn a scene, and save the adapter.").parse_args(arguments)
    with progress(STARTING) as say:
        _adapt(options, say)
    return 0


def _adapt(options: argparse.Namespace, say: Callable[[str], None]) -> None:
    out = options.out
    scene, situation, arm = open_simulation(options, with_trials=False)
    with closing(arm):
        stored_adapter(out, situation.policy)  # refuses a folder that could not take the result
        with (
            recording(
                out, "episode", MOST_EPISODES, "report.html", options.scene, scene.steps, situation, scene.start
            ) as record,
            ending_as_adapter(out, situation.policy),
        ):
            say("learning")
            began = time.perf_counter()
            result = adapt(arm, situation, scene.start, scene.start_spread, options.seed, _tell, record.keep, scene.job)
            spent = time.perf_counter() - began
            if result.confirmed:
                save_adapter(out, result.detours, result.fit, situation.policy)
            record.response = response_of(result.fit)
            record.curve = result.curve
            if result.trouble and not result.episodes:
                record.attempts = result.trainings[-1].detours if result.trainings else ()
            record.conclude(_summary(result, spent, situation, scene.start))
            _tell(f"adapter: {out / FILE_NAME}" + ("" if result.confirmed else ", with nothing added"))
            if result.trouble:
                raise ApgError(f"not adapted: {result.trouble}")


def _summary(result: Adaptation, spent: float, situation: Situation, start: np.ndarray) -> str:
    if result.trouble:
        verdict = f"not adapted: {result.trouble}"
    elif result.doubt and result.detours:
        verdict = f"adapted, but it is the learned network that gets there: {result.doubt}"
    else:
        verdict = "adapted"
    moved = sum(len(motion.times) for motion in result.episodes) * TICK
    summary = (
        f"{verdict} ({spent:.2f} s of computing, {len(result.curve)} updates, {moved:.1f} s of arm motion; "
        f"{result.passed:.0%} of the tests in the model pass)"
    )
    if situation.settings.task.active and result.confirmed and not situation.task.endless:
        summary += f"; {_added_costs(result, situation, start)}"
    return summary


def _added_costs(result: Adaptation, situation: Situation, start: np.ndarray) -> str:
    response = response_of(result.fit)
    state = at_rest(start[None])
    actor = choose(situation, response, result.detours, state).actor(result.detours)
    before = forecast(situation, response, None, state).penalties[0]
    after = forecast(situation, response, actor, state).penalties[0]
    return f"the added tasks' cost went from {before:.2f} to {after:.2f}"
