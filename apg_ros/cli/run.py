"""``apg run``: moves a simulated arm once from each of a scene's trials, without learning."""

import argparse
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from apg_ros.adaptation.detours import Detours, why_no_help
from apg_ros.adaptation.store import load_adapter
from apg_ros.cli.console import STARTING, progress
from apg_ros.cli.recording import recording
from apg_ros.cli.simulation import open_simulation, simulation_parser
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.errors import ApgError
from apg_ros.runtime.lockstep import reach, without_learning
from apg_ros.runtime.stepped import SteppedLoop


def main(arguments: Sequence[str]) -> int:
    """A job that is not done is an ``ApgError``."""
    parser = simulation_parser("run", "Move once from each of a scene's trials, without learning.")
    parser.add_argument("--adapter", type=Path, metavar="DIR", help="what 'adapt' wrote; default: the policy alone")
    options = parser.parse_args(arguments)
    with progress(STARTING) as say:
        _run(options, say)
    return 0


def _run(options: argparse.Namespace, say: Callable[[str], None]) -> None:
    scene, situation, arm = open_simulation(options, with_trials=True)
    starts = scene.trials or (scene.start,)
    detours: Detours = ()
    fit = nominal_fit(situation.robot)
    with closing(arm):
        if options.adapter:
            detours, fit = load_adapter(options.adapter, situation.policy)
        with recording(
            options.out, "trial", len(starts), "trials.html", options.scene, scene.steps, situation, starts[0]
        ) as record:
            if options.adapter and not scene.job and not any(detour.serves(situation) for detour in detours):
                print(f"note: {why_no_help(detours, situation)}, so the policy runs unadapted", flush=True)
            record.response = response_of(fit)
            loop = SteppedLoop(situation.policy, without_learning(situation.settings), detours, fit)
            for number, start in enumerate(starts, 1):
                say(f"trial {number} of {len(starts)}")
                reach(arm, loop, situation, start, record.keep, job=scene.job)
            failed = {number: outcome for number, outcome in enumerate(record.outcomes, 1) if not outcome.solved}
            record.conclude(f"{len(starts) - len(failed)} of {len(starts)} trials solved")
            if failed:
                touched = [number for number, outcome in failed.items() if outcome.contacts]
                worst = min(touched or failed)
                advice = ""
                if options.adapter and failed[worst].wants_learning:
                    advice = f"; {why_no_help(detours, situation)}. Add to it with 'apg adapt --out {options.adapter}'"
                raise ApgError(f"{record.summary}; trial {worst}: {failed[worst]}{advice}")
