"""``apg adapt`` and ``apg run``: files in, the lock-step core, files out."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from apg_ros.arm.model import nominal_fit, response_of
from apg_ros.arm.response import at_rest
from apg_ros.arm.robot import TICK
from apg_ros.backends.simulators import open_simulator
from apg_ros.errors import InputError
from apg_ros.files.motion import Motion
from apg_ros.files.parameters import configure
from apg_ros.files.policy import Policy
from apg_ros.files.scene import Scene, load_scene
from apg_ros.lockstep import adapt, reach, situation_of
from apg_ros.reach.adapter import Adapter, choose
from apg_ros.reach.controller import Controller
from apg_ros.reach.forecast import REVIEW_EVERY, forecast
from apg_ros.reach.outcome import assess
from apg_ros.reach.situation import Situation
from apg_ros.reach.store import load_adapter, save_adapter
from apg_ros.reach.warm_up import warm_up
from apg_ros.report.reach import write_report
from apg_ros.settings import SimSettings


def adapt_command(
    scene_file: Path, policy_file: Path, out: Path, seed: int, simulator: str, assignments: Sequence[str]
) -> int:
    scene, situation, sim = _prepare(scene_file, policy_file, assignments, with_trials=False)
    with closing(open_simulator(simulator, scene.obstacles, sim)) as arm:
        episodes = _MotionFolder(out / "episodes", "episode")
        began = time.perf_counter()
        result = adapt(arm, situation, scene.start, scene.start_spread, seed, _tell, episodes.save)
        spent = time.perf_counter() - began
    adapter_file = save_adapter(out, result.adapter, result.fit, situation.policy)
    moved = sum(len(motion.times) for motion in result.episodes) * TICK
    summary = (
        f"{'not adapted: ' + result.trouble if result.trouble else 'adapted'} "
        f"({spent:.2f} s of computing, {len(result.curve)} updates, {moved:.1f} s of arm motion; "
        f"{result.passed:.0%} of the tests in the model pass)"
    )
    if situation.settings.task.active:
        summary += f"; {_task_costs(situation, response_of(result.fit), result.adapter, scene.start)}"
    _tell(f"{summary}\nadapter: {adapter_file}")
    _report(
        out / "report.html",
        scene_file,
        situation,
        response_of(result.fit),
        scene.start,
        episodes,
        summary,
        result.curve,
    )
    return 1 if result.trouble else 0


def run_command(
    scene_file: Path,
    policy_file: Path,
    out: Path,
    adapter_folder: Path | None,
    simulator: str,
    assignments: Sequence[str],
) -> int:
    scene, situation, sim = _prepare(scene_file, policy_file, assignments, with_trials=True)
    adapter, fit = load_adapter(adapter_folder, situation.policy) if adapter_folder else ((), nominal_fit())
    starts, controller, solved = scene.trials or (scene.start,), Controller(response_of(fit)), 0
    with closing(open_simulator(simulator, scene.obstacles, sim)) as arm:
        trials = _MotionFolder(out / "trials", "trial")
        for start in starts:
            motion = reach(arm, controller, situation, adapter, start)
            trials.save(motion)
            outcome = assess(situation, motion)
            solved += outcome.solved
            _tell(f"trial {len(trials.motions)}: {outcome}")
    summary = f"{solved} of {len(starts)} trials solved"
    _tell(summary)
    _report(out / "trials.html", scene_file, situation, response_of(fit), starts[0], trials, summary)
    return 0 if solved == len(starts) else 1


def _prepare(
    scene_file: Path, policy_file: Path, assignments: Sequence[str], with_trials: bool
) -> tuple[Scene, Situation, SimSettings]:
    warm_up()
    scene = load_scene(scene_file, with_trials)
    configuration = configure(assignments, scene.parameters)
    return (
        scene,
        situation_of(replace(scene, parameters={}), Policy(policy_file), configuration.settings),
        configuration.sim,
    )


def _task_costs(situation: Situation, response: np.ndarray, adapter: Adapter, start: np.ndarray) -> str:
    state = at_rest(start[None])
    actors = None, choose(situation, response, adapter, state).actor(adapter)
    before, after = (forecast(situation, response, actor, state).burdens[0] for actor in actors)
    return f"the added tasks' cost went from {before:.2f} to {after:.2f}"


class _MotionFolder:
    """Numbered motions, in place of those that an earlier run left."""

    def __init__(self, folder: Path, kind: str) -> None:
        self._folder, self._kind = folder, kind
        self.motions: dict[str, Motion] = {}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for file in folder.glob(f"{kind}_[0-9][0-9][0-9][0-9].csv"):
                file.unlink()
        except OSError as error:
            raise InputError(f"--out: cannot write in '{folder}': {error.strerror}") from None

    def save(self, motion: Motion) -> None:
        name = f"{self._kind}_{len(self.motions) + 1:04}"
        motion.save(self._folder / f"{name}.csv")
        self.motions[name] = motion


def _report(
    file: Path,
    scene_file: Path,
    situation: Situation,
    response: np.ndarray,
    start: np.ndarray,
    folder: _MotionFolder,
    summary: str,
    curve: Sequence[tuple[float, float]] = (),
) -> None:
    before = forecast(situation, response, None, at_rest(start[None]), guarded=False).paths[:, 0]
    notes = [f"{summary[0].upper()}{summary[1:]}.", "The policy alone was run in the model, not on the arm."]
    write_report(file, scene_file.name, situation, before, folder.motions, curve, notes, REVIEW_EVERY * TICK)
    _tell(f"report: {file}")


def _tell(news: str) -> None:
    print(news, flush=True)
