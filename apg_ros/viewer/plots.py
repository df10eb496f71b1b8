"""Live plots of the clearance, the learner's cost and the model's error."""

import time
from collections import deque
from collections.abc import Sequence

import numpy as np
import viser

from apg_ros.reach.assessment import FAR
from apg_ros.viewer.nearest import Gap
from apg_ros.viewer.palette import BLUE, ORANGE, PURPLE
from apg_ros.viewer.system import Snapshot

PERIOD = 0.2  # s between two points, each the worst of its time
POINTS = 100
TIMES = np.linspace(PERIOD * (1 - POINTS), 0.0, POINTS, dtype=float)  # s
UNCHANGED = 0.001  # m of clearance


class Plots:
    """Time only runs while something happens, so the last motion stays in view, and the browser can rest."""

    def __init__(self, gui: viser.GuiApi) -> None:
        self._clearance = _add_plot(gui, "Clearance, cm", "s of motion", ORANGE, TIMES, {"range": (0, 105 * FAR)})
        self._cost = _add_plot(gui, "Cost: no update yet", "update", BLUE, np.arange(1.0, 11), {})
        self._error = _add_plot(gui, "Model error 0.5 s ahead, mrad", "s of motion", PURPLE, TIMES, {})
        self._gaps = deque[float](maxlen=POINTS)
        self._errors = deque[float](maxlen=POINTS)
        self._recent: list[tuple[float, float]] = []  # the gaps and errors since the last point
        self._due = 0.0
        self._costs: Sequence[float] = ()

    def refresh(self, snapshot: Snapshot, gap: Gap) -> None:
        if snapshot.costs is not self._costs and len(snapshot.costs) > 1:
            self._costs = snapshot.costs
            self._cost.title = "Cost in the latest learning"
            self._cost.data = np.arange(1.0, len(self._costs) + 1), np.array(self._costs, float)
        self._recent.append((max(gap.width, 0.0), snapshot.model_error))
        now = time.monotonic()
        if now < self._due:
            return
        self._due = max(self._due, now - PERIOD) + PERIOD
        gaps, errors = np.transpose(self._recent)
        self._recent = []
        if not self._gaps or snapshot.status == "moving" or abs(gaps.min() - self._gaps[-1]) > UNCHANGED:
            count = 1 if self._gaps else POINTS
            self._gaps += [gaps.min()] * count
            self._errors += [errors.max()] * count
            self._clearance.data = TIMES, 100 * np.array(self._gaps)
            self._error.data = TIMES, 1000 * np.array(self._errors)


def _add_plot(
    gui: viser.GuiApi, title: str, x_label: str, colour: str, x: np.ndarray, y_scale: viser.uplot.Scale
) -> viser.GuiUplotHandle:
    """It begins with zeros over ``x``: viser never recovers the scale of a plot that began empty."""
    return gui.add_uplot(
        (x, np.zeros(len(x))),
        ({"label": x_label}, {"label": title, "stroke": colour, "width": 2, "points": {"show": False}}),
        title=title,
        scales={"x": {"time": False}, "y": y_scale},
        axes=({"label": x_label, "size": 26, "labelSize": 16}, {"size": 46}),
        legend={"show": False},
        height=150,
        padding=(8, 12, 0, 0),
    )
