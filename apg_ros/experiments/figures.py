"""The paper's figures from our runs. ``python -m apg_ros.experiments.figures RUNS OUT`` sums up a folder of them."""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from apg_ros.experiments.curve import Run
from apg_ros.experiments.plan import RIVALS
from apg_ros.report.chart import BLUE, BROWN, GREEN, GREY, RED, new_chart, save_chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Groups = dict[str, list[Run]]  # each method's seeds
COLOURS = {"default": BLUE, "paper": RED, "ddpg": BROWN, "ppo": GREEN, "sac": GREY}


def draw_run(run: Run, folder: Path) -> None:
    for name, chart in charts(run.experiment, {run.method: [run]}).items():
        save_chart(chart, folder / f"{name}.svg")


def charts(experiment: str, groups: Groups) -> dict[str, "Axes"]:
    """Both costs by episode (figures 2 and 3), the actor's loss (figure 4) and its gradient (theorem 1)."""
    # A lander that flies off misses by a hundred metres, which would flatten the rest of its curve.
    scale = "log" if experiment == "lunar-lander" else "linear"
    original = new_chart(f"{experiment}: the original task", "1 + episodes", "original cost", xscale="log")
    added = new_chart(f"{experiment}: the added task", "1 + episodes", "added cost, m", xscale="log", yscale=scale)
    for method, runs in groups.items():
        episodes = [1 + np.arange(len(run.scores)) for run in runs]
        _spread(original, method, episodes, [[score.original for score in run.scores] for run in runs])
        _spread(added, method, episodes, [[score.added for score in run.scores] for run in runs])
    drawn = {"original_cost": original, "added_cost": added}
    rows = [row for runs in groups.values() for run in runs for row in run.updates]
    if not rows:
        return drawn

    # As logarithms, since a run that diverges reaches values that a logarithmic axis cannot put ticks beyond.
    loss = new_chart(f"{experiment}: the actor's loss", "updates", "log10 |L2|", xscale="log")
    gradient = new_chart(f"{experiment}: the smallest gradient so far", "updates", "log10 squared norm", xscale="log")
    for method, runs in groups.items():
        if columns := [np.abs(run.updates).T for run in runs if run.updates]:
            counts, losses, norms = zip(*columns, strict=True)
            _spread(loss, method, counts, [np.log10(each) for each in losses])
            _spread(gradient, method, counts, [np.log10(each) for each in norms])
    most_updates, _, largest_norm = np.max(rows, axis=0)
    ends = np.array([1, most_updates])
    gradient.plot(ends, np.log10(largest_norm / ends), color=GREY, label="1/T")
    return drawn | {"loss": loss, "gradient": gradient}


def _spread(chart: "Axes", method: str, xs: Sequence, ys: Sequence) -> None:
    """The median and the range of the seeds. A run that has ended keeps its last value."""
    places = max(xs, key=lambda x: x[-1])
    values = np.array([np.interp(places, x, y) for x, y in zip(xs, ys, strict=True)])
    colour = COLOURS.get(method, GREEN)
    if len(values) > 1:
        chart.fill_between(places, values.min(axis=0), values.max(axis=0), color=colour, alpha=0.3, gid="range")
    label = method.replace("paper", "Algorithm 1")
    chart.plot(places, np.median(values, axis=0), color=colour, label=label, gid="median")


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
            save_chart(chart, options.out / f"{experiment}_{name}.svg")


if __name__ == "__main__":
    main()
