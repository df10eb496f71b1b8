"""``apg bench live``: families × methods through the real nodes, one trial after another."""

import argparse
import json
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from apg_ros.bench.live.cases import CYCLE, JITTER, LIVE_FAMILIES, Case, cycle, unseen
from apg_ros.bench.live.memory import memory
from apg_ros.bench.live.record import Record
from apg_ros.bench.live.soak import soak
from apg_ros.bench.live.trials import Trial, figures, score
from apg_ros.bench.table import at, markdown
from apg_ros.errors import InputError
from apg_ros.files.atomic import write_atomically
from apg_ros.files.document import Entry
from apg_ros.files.options import seed_number, whole_number
from apg_ros.files.output import output_folder
from apg_ros.policy.policy import Policy
from apg_ros.resources import SAMPLE_POLICY, SAMPLE_SKILL, resource

if TYPE_CHECKING:
    from apg_ros.bench.live.cell import Cell

METHODS: dict[str, dict[str, Any]] = {"ours": {}, "guard": {"reach.authority": 0.0}}
FAMILIES = {name: family.__doc__ for name, family in LIVE_FAMILIES.items()} | {
    "cycle": "Five goals in turn: twice, then after a restart from the saved adapter, then with jittering markers.",
    "moving": "A goal that moves at 5 cm/s, sent at 30 Hz, past a post.",
    "trajectory": "A repeating policy that is known only by its trajectory topic, at 2 Hz, with a thing on its figure.",
    "soak": "An hour of the arm's time, as fast as it goes and without ROS, to watch the memory.",
}

GIVEN = "scenes"  # the row of those that --scenes names

Played = Iterator[tuple[str, Case, Record]]  # each trial, with its row of the table


def main(arguments: Sequence[str]) -> int:
    """Returns 0 once every trial is made, whatever the methods scored."""
    options = _parser().parse_args(arguments)
    if options.judge and not options.judge.is_file():
        raise InputError(f"--judge: there is no file '{options.judge}'")
    policy = Policy(options.policy or resource(SAMPLE_POLICY))
    with output_folder(options.out, ["table.md"]) as folder:
        _run_all(policy, options)
        if table := "\n".join(filter(None, [_table(options.out), _following_table(options.out)])):
            folder.clear()
            write_atomically(options.out / "table.md", table.encode())
            folder.ended_well()
            print(table, end="")
    return 0


def _run_all(policy: Policy, options: argparse.Namespace) -> None:
    for family in options.families or ([] if options.scenes else FAMILIES):
        if family == "soak":
            random = np.random.default_rng(options.seed)
            cases = [unseen(number, policy, random) for number in range(options.trials)]
            for line in soak(policy, cases, 60):
                print(line, flush=True)
        else:
            for method in options.methods:
                (_follow if family in ("moving", "trajectory") else _run)(family, method, policy, options)
    for method in options.methods if options.scenes else ():
        _run(GIVEN, method, policy, options)


def _follow(family: str, method: str, policy: Policy, options: argparse.Namespace) -> None:
    from apg_ros.bench.live import following
    from apg_ros.bench.live.cell import open_cell

    random = np.random.default_rng([options.seed, list(FAMILIES).index(family)])
    play = following.moving_goal if family == "moving" else following.trajectory
    if family == "trajectory" and not policy.repeats:
        policy = Policy(resource(SAMPLE_SKILL))
    with open_cell() as cell:
        trials = [asdict(play(cell, policy, METHODS[method], random)) for _ in range(options.trials)]
    write_atomically(options.out / family / method / "followed.json", json.dumps(trials).encode())


def _following_table(out: Path) -> str:
    rows = [["Family", "Method", "Trials", "Contacts", "Stops", "Gap, worst, ms"]]
    rows[0] += [
        "Lag beyond the policy's, worst, cm",
        "… 3 s after the post, median",
        "… worst",
        "Kept, median, %",
        "… least",
    ]
    for file in sorted(out.glob("*/*/followed.json")):
        trials = json.loads(file.read_text())
        given = {key: [each[key] for each in trials if each[key] is not None] for key in trials[0]}
        lag, late, kept = ([100 * each for each in given[key]] for key in ("lag", "late_lag", "kept"))
        counts = len(trials), sum(given["touched"]), sum(given["stops"])
        rows.append(
            [file.parent.parent.name, file.parent.name, *map(str, counts), at(100, given["longest_gap"], ".0f")]
        )
        rows[-1] += [
            at(100, lag, ".1f"),
            at(50, late, ".1f"),
            at(100, late, ".1f"),
            at(50, kept, ".0f"),
            at(0, kept, ".0f"),
        ]
    return markdown(rows) if len(rows) > 1 else ""


def _table(out: Path) -> str:
    """Of all the trials in ``out``; empty if there are none."""
    results = sorted(out.glob("*/*/trials.json"))
    columns = {file: figures([Trial(**each) for each in json.loads(file.read_text())]) for file in results}
    rows = [[file.parent.parent.name, file.parent.name, *column.values()] for file, column in columns.items()]
    return markdown([["Family", "Method", *columns[results[0]]], *rows]) if results else ""


def _run(family: str, method: str, policy: Policy, options: argparse.Namespace) -> None:
    from apg_ros.bench.live.cell import open_cell  # so that --help and soak need no ROS

    random = np.random.default_rng([options.seed, [*FAMILIES, GIVEN].index(family)])
    with open_cell() as cell:
        if family == GIVEN:
            played = _in_turn(cell, family, [Case(Entry.read(file).value) for file in options.scenes], policy, method)
        elif family == "cycle":
            cycles = [cycle(number, policy, random) for number in range(math.ceil(options.trials / CYCLE))]
            played = (trial for cases in cycles for trial in _cycle(cell, cases, policy, method))
        else:
            cases = [LIVE_FAMILIES[family](number, policy, random) for number in range(options.trials)]
            played = _in_turn(cell, family, cases, policy, method)
        # Scoring waits until the end, since it would hold up the arm.
        recorded = [(*trial, memory(os.getpid()), os.getloadavg()[0]) for trial in played]
    trials: dict[str, list[Trial]] = {}
    for row, case, record, used, load in recorded:
        folder = options.out / row / method
        made = trials.setdefault(row, [])
        made.append(score(case, record, policy, folder / f"{len(made) + 1:03}", options.judge, used, load))
        write_atomically(folder / "trials.json", json.dumps([asdict(trial) for trial in made]).encode())


def _in_turn(cell: "Cell", family: str, cases: list[Case], policy: Policy, method: str) -> Played:
    with cell.serving(policy.file, cases[0], **METHODS[method]):
        for case in cases:
            cell.place(case)
            yield family, case, cell.trial(case)


def _cycle(cell: "Cell", cases: list[Case], policy: Policy, method: str) -> Played:
    with TemporaryDirectory() as adapter:
        with cell.serving(policy.file, cases[0], adapter, **METHODS[method]):
            cell.place(cases[0])
            cell.trial(cases[-1])  # so that every round begins at the last goal
            for row in "cycle_1_first", "cycle_2_again":
                yield from ((row, case, cell.trial(case)) for case in cases)
            cell.call("save")
        with cell.serving(policy.file, cases[0], adapter, **METHODS[method]):
            for row, jitter in ("cycle_3_restarted", 0.0), ("cycle_4_jitter", JITTER):
                yield from ((row, case, cell.trial(replace(case, jitter=jitter))) for case in cases)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "apg bench live",
        description="Run the real nodes in real time, in a world that changes. The table shows all that DIR holds.",
        epilog="families:\n" + "\n".join(f"  {name:10} {description}" for name, description in FAMILIES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="folder for the results")
    add("--families", nargs="+", choices=FAMILIES, metavar="FAMILY", help="default: all, unless there are --scenes")
    add("--scenes", type=Path, nargs="+", metavar="SCENE.yaml", help="reach the goal of each of these, once")
    add("--methods", nargs="+", choices=METHODS, default=list(METHODS), help="default: both")
    add("--trials", type=whole_number(1, 1000), default=20, metavar="N", help="of each family (20)")
    add("--seed", type=seed_number, default=0, metavar="S", help="the same seed gives the same scenes")
    add("--policy", type=Path, metavar="POLICY.yaml", help="default: the sample policy")
    add("--judge", type=Path, metavar="JUDGE.py", help="also score the recorded motions with this script")
    return parser
