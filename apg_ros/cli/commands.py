"""``apg adapt`` and ``apg run``: files in, the lock-step core, files out. A job that is not done is an ``ApgError``."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from apg_ros.adaptation.choice import choose
from apg_ros.adaptation.detours import Detours, why_no_help
from apg_ros.adaptation.store import FILE_NAME, load_adapter, save_adapter, stored_adapter
from apg_ros.arm.robot import TICK, gen3_lite
from apg_ros.backends.interface import SimulatedArm
from apg_ros.backends.simulators import open_simulator
from apg_ros.cli.recording import ending_as_adapter, recording
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.dynamics.response import at_rest
from apg_ros.errors import ApgError
from apg_ros.files.document import Entry
from apg_ros.files.parameters import configure, scene_parameters
from apg_ros.files.scene import Scene, parse_scene
from apg_ros.policy.policy import Policy
from apg_ros.reach.forecast import forecast
from apg_ros.reach.situation import Situation, situation_of
from apg_ros.reach.warm_up import warm_up
from apg_ros.runtime.lockstep import MOST_EPISODES, Adaptation, adapt, reach, without_learning
from apg_ros.runtime.stepped import SteppedLoop

_tell = partial(print, flush=True)


def adapt_command(
    scene_file: Path, policy_file: Path, out: Path, seed: int, simulator: str, assignments: Sequence[str]
) -> int:
    scene, situation, arm = _prepare(scene_file, policy_file, simulator, assignments, with_trials=False)
    with closing(arm):
        stored_adapter(out, situation.policy)  # refuses a folder that could not take the result
        with (
            recording(out, "episode", MOST_EPISODES, "report.html", scene_file.name, situation, scene.start) as record,
            ending_as_adapter(out, situation.policy),
        ):
            began = time.perf_counter()
            result = adapt(arm, situation, scene.start, scene.start_spread, seed, _tell, record.keep)
            spent = time.perf_counter() - began
            if result.confirmed:
                save_adapter(out, result.detours, result.fit, situation.policy)
            record.response, record.curve = response_of(result.fit), result.curve
            record.conclude(_summary(result, spent, situation, scene.start))
            _tell(f"adapter: {out / FILE_NAME}" + ("" if result.confirmed else ", with nothing added"))
            if result.trouble:
                raise ApgError(f"not adapted: {result.trouble}")
    return 0


def run_command(
    scene_file: Path,
    policy_file: Path,
    out: Path,
    adapter_folder: Path | None,
    simulator: str,
    assignments: Sequence[str],
) -> int:
    scene, situation, arm = _prepare(scene_file, policy_file, simulator, assignments, with_trials=True)
    starts = scene.trials or (scene.start,)
    with closing(arm):
        adapter, fit = (
            load_adapter(adapter_folder, situation.policy) if adapter_folder else ((), nominal_fit(gen3_lite()))
        )
        with recording(out, "trial", len(starts), "trials.html", scene_file.name, situation, starts[0]) as record:
            if adapter_folder and not any(detour.serves(situation) for detour in adapter):
                _tell(f"note: {why_no_help(adapter, situation)}, so the policy runs unadapted")
            record.response = response_of(fit)
            loop = SteppedLoop(situation.policy, without_learning(situation.settings), adapter, fit)
            for start in starts:
                reach(arm, loop, situation, start, record.keep)
            failed = {number: outcome for number, outcome in enumerate(record.outcomes, 1) if not outcome.solved}
            record.conclude(f"{len(starts) - len(failed)} of {len(starts)} trials solved")
            if failed:
                worst = min(failed, key=lambda number: not failed[number].contacts)
                advice = ""
                if adapter_folder and failed[worst].wants_learning:
                    advice = f"; {why_no_help(adapter, situation)}. Add to it with 'apg adapt --out {adapter_folder}'"
                raise ApgError(f"{record.summary}; trial {worst}: {failed[worst]}{advice}")
    return 0


def _prepare(
    scene_file: Path, policy_file: Path, simulator: str, assignments: Sequence[str], with_trials: bool
) -> tuple[Scene, Situation, SimulatedArm]:
    warm_up()
    document = Entry.read(scene_file)
    configuration = configure(assignments, scene_parameters(document))
    cell = configuration.settings.cell
    scene = parse_scene(document, with_trials, cell)
    situation = situation_of(replace(scene, parameters={}), Policy(policy_file), configuration.settings)
    return scene, situation, open_simulator(simulator, scene.obstacles, configuration.sim, cell)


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
    if situation.settings.task.active and result.confirmed:
        summary += f"; {_task_costs(situation, response_of(result.fit), result.detours, start)}"
    return summary


def _task_costs(situation: Situation, response: np.ndarray, adapter: Detours, start: np.ndarray) -> str:
    state = at_rest(start[None])
    actors = None, choose(situation, response, adapter, state).actor(adapter)
    before, after = (forecast(situation, response, actor, state).penalties[0] for actor in actors)
    return f"the added tasks' cost went from {before:.2f} to {after:.2f}"
