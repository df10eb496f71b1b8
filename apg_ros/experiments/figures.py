"""The paper's figures from our runs. ``python -m apg_ros.experiments.figures RUNS OUT`` sums up a folder of them."""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from apg_ros.experiments.curve import Run
from apg_ros.experiments.plan import RIVALS
from apg_ros.report.chart import BLUE, BROWN, GREEN, GREY, RED, Chart

Groups = dict[str, list[Run]]  # each method's seeds
COLOURS = {"default": BLUE, "paper": RED, "ddpg": BROWN, "ppo": GREEN, "sac": GREY}
POINTS = 60  # along a curve, at most


def draw_run(run: Run, folder: Path) -> None:
    for name, chart in charts(run.experiment, {run.method: [run]}).items():
        chart.save(folder / f"{name}.svg")


def charts(experiment: str, groups: Groups) -> dict[str, Chart]:
    """Both costs by episode (figures 2 and 3), the actor's loss (figure 4) and its gradient (theorem 1)."""
    by_episode = "log₁₀(1 + episodes)"
    by_update = "log₁₀ updates"
    # A lander that flies off misses by a hundred metres, which would flatten the rest of its curve.
    unit, scaled = ("log₁₀ m", np.log10) if experiment == "lunar-lander" else ("m", np.asarray)
    drawn = {
        "original_cost": Chart(f"{experiment}: the original task", by_episode, "original cost"),
        "added_cost": Chart(f"{experiment}: the added task", by_episode, f"added cost, {unit}"),
        "loss": Chart(f"{experiment}: the actor's loss", by_update, "log₁₀ |L₂|"),
        "gradient": Chart(f"{experiment}: the smallest gradient so far", by_update, "log₁₀ of its squared norm"),
    }
    for method, runs in groups.items():
        episodes = [np.log10(1 + np.arange(len(run.scores))) for run in runs]
        _spread(drawn["original_cost"], method, episodes, [[score.original for score in run.scores] for run in runs])
        _spread(drawn["added_cost"], method, episodes, [scaled([s.added for s in run.scores]) for run in runs])
        if logs := [np.log10(np.abs(run.updates)).T for run in runs if run.updates]:
            counts, losses, norms = zip(*logs, strict=True)
            _spread(drawn["loss"], method, counts, losses)
            _spread(drawn["gradient"], method, counts, norms)
    if rows := [row for runs in groups.values() for run in runs for row in run.updates]:
        counts, _, norms = np.log10(np.abs(rows)).T
        ends = np.array([0, counts.max()])
        drawn["gradient"].line(ends, norms.max() - ends, GREY, "1/T")
        return drawn
    return {name: drawn[name] for name in ("original_cost", "added_cost")}


def _spread(chart: Chart, method: str, xs: Sequence, ys: Sequence) -> None:
    """The median and the range of the seeds. A run that has ended keeps its last value."""
    places = max(xs, key=lambda x: x[-1])
    places = np.unique(places[np.searchsorted(places, np.linspace(places[0], places[-1], POINTS))])
    values = np.array([np.interp(places, x, y) for x, y in zip(xs, ys, strict=True)])
    colour = COLOURS.get(method, GREEN)
    if len(values) > 1:
        chart.area(np.r_[places, places[::-1]], np.r_[values.max(axis=0), values.min(axis=0)[::-1]], colour)
    chart.line(places, np.median(values, axis=0), colour, method.replace("paper", "Algorithm 1"))
    chart.dots(places[0], values.max() + 0.2 * np.ptp(values), "none")  # keeps room for the legend


def main() -> None:
    parser = argparse.ArgumentParser(description="Draw and list the runs of 'apg reproduce' in a folder's subfolders.")
    parser.add_argument("runs", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    experiments: dict[str, Groups] = defaultdict(lambda: defaultdict(list))
    for file in sorted(options.runs.glob("*/run.json")):
        run = Run.load(file)
        experiments["rivals" if run.method in RIVALS else run.experiment][run.method].append(run)
        print(run)
    if not experiments:
        parser.error(f"no subfolder of '{options.runs}' holds a run.json")
    for experiment, groups in experiments.items():
        for name, chart in charts(experiment, groups).items():
            chart.save(options.out / f"{experiment}_{name}.svg")


if __name__ == "__main__":
    main()
