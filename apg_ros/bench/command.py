"""``apg bench``: methods × scenes × seeds on the same simulated arm."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from apg_ros.bench.ledger import Ledger
from apg_ros.bench.methods import FREE, METHODS, load
from apg_ros.bench.run import Result, Run, Setup, digest, perform
from apg_ros.bench.table import write_report
from apg_ros.bench.workers import on_cores, on_ray
from apg_ros.errors import InputError
from apg_ros.files.options import seed_number, whole_number
from apg_ros.files.output import output_folder
from apg_ros.files.parameters import configure
from apg_ros.files.scene import load_scene
from apg_ros.policy.policy import Policy
from apg_ros.resources import SAMPLE_POLICY, resource
from apg_ros.settings import CellSettings, Configuration

REPORT = ["table.md", "report.html", "arrival.svg", "adapting.svg", "tick.svg"]


def main(arguments: Sequence[str]) -> int:
    """Returns 0 once every run is made, whatever the methods scored."""
    if list(arguments[:1]) == ["live"]:
        from apg_ros.bench.live import command  # only this needs ROS

        return command.main(arguments[1:])
    options = _parser().parse_args(arguments)
    if options.judge and not options.judge.is_file():
        raise InputError(f"--judge: there is no file '{options.judge}'")
    policy = (options.policy or resource(SAMPLE_POLICY)).absolute()
    judge = options.judge and options.judge.absolute()
    setup = Setup(options.out.absolute(), policy, judge, configure(options.set), options.episodes)
    scenes = _scenes(options.scenes, setup.configuration.settings.cell)
    fingerprint = setup.fingerprint()
    methods = [name for name in METHODS if name in options.methods or name == FREE]
    if Policy(policy).repeats:
        methods = [name for name in methods if METHODS[name].does_skills]
        if not methods:
            able = ", ".join(name for name, method in METHODS.items() if method.does_skills)
            raise InputError(f"--methods: with a repeating policy, choose from {able}")
    for name in reversed(methods):  # the rivals first, so that a missing one is named before anything is compiled
        load(name)
    # Scene by scene, so that all the methods meet the same load on the machine.
    runs = [Run(name, scene, seed) for seed in sorted(set(options.seeds)) for scene in scenes for name in methods]
    with output_folder(setup.out, REPORT) as folder:
        ledger = Ledger(setup.out, fingerprint, {scene.stem: digest(scene) for scene in scenes})
        due = [run for run in runs if not ledger.has(run)]
        work = partial(perform, setup, fingerprint)
        print(f"{len(runs)} runs, of which {len(runs) - len(due)} are already made", flush=True)
        results = on_ray(work, due, options.ray) if options.ray else on_cores(work, due, options.workers)
        for count, result in enumerate(results, 1):
            ledger.add(result)
            print(f"{count}/{len(due)} {_summary(result)}", flush=True)
        made = {result.method for result in ledger.results}
        start_ups = {name: seconds for name in made & {"ours", "sac", "mink"} if (seconds := _start_up(name))}
        folder.clear()
        print(write_report(setup.out, ledger.results, start_ups, _notes(setup)), end="")
        folder.ended_well()
    print(f"report: {options.out / 'report.html'}")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "apg bench",
        description="Compare methods on the simulated arm. Runs that are already in the folder are kept and reported.\n"
        "For the ROS nodes in a world that changes, see 'apg bench live --help'.",
        epilog="methods:\n" + "\n".join(f"  {name:12} {method.description}" for name, method in METHODS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("scenes", type=Path, nargs="+", metavar="SCENES", help="scene files, or folders of them")
    add("--out", type=Path, required=True, metavar="DIR", help="folder for the results")
    add("--policy", type=Path, metavar="POLICY.yaml", help="default: the sample policy")
    add("--methods", nargs="+", choices=METHODS, default=list(METHODS), metavar="METHOD", help="default: all")
    add("--seeds", type=seed_number, nargs="+", default=[0], metavar="N", help="default: 0")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="set a parameter, for every method")
    add(
        "--episodes", type=whole_number(1, 10_000), default=100, metavar="N", help="budget of SAC and Algorithm 1 (100)"
    )
    add("--judge", type=Path, metavar="JUDGE.py", help="score the recorded motions with this script")
    add("--workers", type=whole_number(1, 1024), default=len(os.sched_getaffinity(0)), metavar="N", help="local cores")
    add("--ray", metavar="HOST:PORT", help="run on this Ray cluster, whose nodes see the same files")
    return parser


def _scenes(paths: Sequence[Path], cell: CellSettings) -> list[Path]:
    scenes: dict[str, Path] = {}
    for path in paths:
        files = sorted(path.glob("*.yaml")) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path}: holds no scene files; make some with 'apg scenes'")
        for file in files:
            load_scene(file, cell=cell)
            if not file.stem.strip("."):
                raise InputError(f"{file}: its name also names a folder of results, and cannot be only dots")
            if not scenes.setdefault(file.stem, file.absolute()).samefile(file):
                raise InputError(
                    f"{file}: has the name of '{scenes[file.stem]}'; give each set of scenes its own --out"
                )
    return list(scenes.values())


def _start_up(method: str) -> float | None:
    """How long a new process on this machine takes to be ready for ``method``, s; None if it cannot be loaded here."""
    began = time.perf_counter()
    code = "import sys; from apg_ros.bench.methods import load; load(sys.argv[1])"
    failed = subprocess.run([sys.executable, "-c", code, method], capture_output=True, check=False).returncode
    return None if failed else time.perf_counter() - began


def _summary(result: Result) -> str:
    words = f"{result.method} on {result.scene}, seed {result.seed}: "
    words += f"{[trial.solved for trial in result.trials].count(True)} of {len(result.trials)} solved"
    if METHODS[result.method].learns:
        words += f", adapted in {result.wall_time:.2f} s"
    return words + (f"; FAULT: {result.fault}" if result.fault else "")


def _notes(setup: Setup) -> list[str]:
    pairs = zip(setup.configuration.parameters(), Configuration().parameters(), strict=True)
    changes = ", ".join(f"{given.name}={given.value}" for given, default in pairs if given != default)
    return [
        f"Policy: {setup.policy.name}. Parameters: {changes or 'the defaults'}. Budget: {setup.budget} episodes. "
        f"Scored by {setup.judge.name if setup.judge else 'the product itself'}."
    ]
