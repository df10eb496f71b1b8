"""The benchmark's table and plots."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from apg_ros.bench.methods import FREE, METHODS
from apg_ros.bench.run import Result
from apg_ros.files.atomic import write_atomically
from apg_ros.report.chart import BLUE, BROWN, GREEN, GREY, RED, new_chart, save_chart
from apg_ros.report.page import write_page

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NOTHING = "–"
PALETTE = [GREY, "#000000", BROWN, BLUE, "#18a7b5", "#7a4fc9", "#d75fb0", "#8a9a1a", "#e8801a", RED, GREEN]
PALETTE += ["#4b6b7a", "#b08a00", "#5a2a6a", "#1f6f4a"]
COLOURS = dict(zip(METHODS, PALETTE, strict=True))


def family_of(result: Result) -> str:
    return result.scene.rpartition("_")[0] or result.scene


def table(results: Sequence[Result], start_ups: Mapping[str, float]) -> list[list[str]]:
    """A row for each figure and a column for each method. Ratios only compare runs of the same scene and seed."""
    columns = {name: _figures(runs, results, start_ups.get(name)) for name, runs in _by_method(results).items()}
    labels = next(iter(columns.values()))
    rows = [[label, *(column[label] for column in columns.values())] for label in labels]
    return [["", *columns], *(row for row in rows if set(row[1:]) != {NOTHING})]


def write_report(out: Path, results: Sequence[Result], start_ups: Mapping[str, float], notes: Sequence[str]) -> str:
    """Write ``table.md``, ``report.html`` and the plots. Returns the table."""
    rows = table(results, start_ups)
    charts = _charts(results)
    text = markdown(rows)
    write_atomically(out / "table.md", text.encode())
    for name, chart in charts.items():
        save_chart(chart, out / f"{name}.svg")
    legend = [f"{name}: {METHODS[name].description}." for name in rows[0][1:]]
    write_page(out / "report.html", "Benchmark", [*notes, " ".join(legend)], rows, list(charts.values()))
    return text


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """A table whose first row is its header. All text stays text."""
    cells = [[re.sub(r"[\\|<>\[\]*`&]", r"\\\g<0>", " ".join(cell.split())) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in cells)


def _by_method(results: Sequence[Result]) -> dict[str, list[Result]]:
    return {name: runs for name in METHODS if (runs := [result for result in results if result.method == name])}


def _figures(runs: list[Result], everything: Sequence[Result], start_up: float | None) -> dict[str, str]:
    def beside(method: str) -> list[tuple[Result, Result]]:
        others = {(other.scene, other.seed): other for other in everything if other.method == method}
        return [(run, others[run.scene, run.seed]) for run in runs if (run.scene, run.seed) in others]

    def ratio(method: str, values: Callable[[Result], list[float]]) -> str:
        """Of the two medians."""
        pairs = [(values(one), values(other)) for one, other in beside(method) if values(one) and values(other)]
        if not pairs:
            return NOTHING
        own, theirs = (np.median(np.concatenate(side)) for side in zip(*pairs, strict=True))
        return f"{own / theirs:.3g}"

    def solved(runs: list[Result]) -> str:
        return share([trial.solved for run in runs for trial in run.trials])

    learning = runs if METHODS[runs[0].method].learns else []
    ticks = [tick / 1000 for run in runs for tick in run.ticks]
    until_moving = [1000 * spent for run in runs for spent in run.until_moving]
    departures = [100 * distance for run in runs for distance in run.departures]
    lateness = [
        trial.arrival / free.arrival
        for run, yardstick in beside(FREE)
        for trial, free in zip(run.trials, yardstick.trials, strict=True)
        if trial.solved and trial.arrival is not None and free.arrival
    ]
    motions = [score for run in runs for score in run.trials + run.episodes + run.originals]
    kept = [100 * trial.kept for run in runs for trial in run.trials if trial.kept is not None]
    unsafe = [score for score in motions if score.unsafe]
    model_errors = [1000 * error for run in runs for error in run.model_errors]
    return {
        "Runs (scenes × seeds)": str(len(runs)),
        "Trials solved": solved(runs),
        **{
            f"… {family}": solved([run for run in runs if family_of(run) == family])
            for family in sorted(set(map(family_of, everything)))
        },
        "Skill kept, median, %": at(50, kept, ".0f"),
        "… least, %": at(0, kept, ".0f"),
        "Motions with a contact or a broken limit": f"{len(unsafe)} of {len(motions)}",
        "Runs ended by a fault": str(len([run for run in runs if run.fault])),
        "Episodes to learn, median": at(50, [len(run.episodes) for run in learning], "g"),
        "Arm motion to learn, median, s": at(50, [run.motion for run in learning], ".1f"),
        "Wall time to adapt, median, s": at(50, [run.wall_time for run in learning], ".2f"),
        "… worst, s": at(100, [run.wall_time for run in learning], ".1f"),
        "… as a share of SAC's": ratio("sac", lambda run: [run.wall_time] if learning else []),
        "CPU time to adapt, median, s": at(50, [run.cpu_time for run in learning], ".2f"),
        "Start-up, s": NOTHING if start_up is None else f"{start_up:.1f}",
        "Time to arrive, median, s": at(50, _arrivals(runs), ".2f"),
        "… as a multiple of the free policy's": at(50, lateness, ".2f"),
        "Computing until it moves, median, ms": at(50, until_moving, ".1f"),
        "… as a share of the planner's": ratio("planner", lambda run: run.until_moving),
        "… 90th percentile, ms": at(90, until_moving, ".1f"),
        "From goal to arrival, with computing, median, s": at(50, _from_goal(*runs), ".2f"),
        "… as a multiple of the planner's": ratio("planner", _from_goal),
        "Half-second prediction error, median, mrad": at(50, model_errors, ".2f"),
        "Original task: cases solved": share([score.solved for run in runs for score in run.originals]),
        "… within 1 cm of the policy's path": share([distance <= 1 for distance in departures]),
        "… greatest distance from it, cm": at(100, departures, ".2f"),
        "Control tick, median, ms": at(50, ticks, ".3f"),
        "… 99th percentile, ms": at(99, ticks, ".3f"),
        "… median as a share of mink's": ratio("mink", lambda run: list(run.ticks)),
    }


def _arrivals(runs: list[Result]) -> list[float]:
    return [trial.arrival for run in runs for trial in run.trials if trial.solved and trial.arrival is not None]


def _from_goal(*runs: Result) -> list[float]:
    """s, for each solved trial of a method that meets its goal unprepared."""
    timed = [pair for run in runs for pair in zip(run.trials, run.computing, strict=False)]
    return [trial.arrival + spent for trial, spent in timed if trial.solved and trial.arrival is not None]


def share(flags: list[bool]) -> str:
    return f"{flags.count(True) / len(flags):.1%} of {len(flags)}" if flags else NOTHING


def at(percentile: float, values: Sequence[float], form: str) -> str:
    return format(np.percentile(values, percentile), form) if values else NOTHING


def _charts(results: Sequence[Result]) -> dict[str, "Axes"]:
    arrival = new_chart("Trials solved, by time to arrive", "time to arrive, s", "share of trials, %")
    adapting = new_chart(
        "Runs with every trial solved, by time to adapt", "wall time, s", "share of runs, %", xscale="log"
    )
    tick = new_chart("Control ticks, by duration", "duration, ms", "share of ticks, %", xscale="log")
    for name, runs in _by_method(results).items():
        _cumulative(arrival, name, _arrivals(runs), sum(len(run.trials) for run in runs))
        if METHODS[name].learns:
            times = [run.wall_time for run in runs if all(trial.solved for trial in run.trials)]
            _cumulative(adapting, name, times, len(runs))
        if ticks := [tick / 1000 for run in runs for tick in run.ticks]:
            _cumulative(tick, name, np.percentile(ticks, range(1, 100)).tolist(), 100)
    return {"arrival": arrival, "adapting": adapting, "tick": tick}


def _cumulative(chart: "Axes", method: str, values: list[float], total: int) -> None:
    if values:
        shares = 100 * np.arange(len(values) + 1) / total
        chart.step([min(values), *sorted(values)], shares, where="post", color=COLOURS[method], label=method)
