"""Charts as SVG. matplotlib takes half a second to load, so that waits until the first chart is made."""

import logging
import warnings
from functools import cache
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from apg_ros.files.atomic import write_atomically
from apg_ros.files.output import CHART_MARK
from apg_ros.viewer.palette import BLUE, BROWN, GREEN, GREY, RED

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = ["BLUE", "BROWN", "GREEN", "GREY", "RED", "as_svg", "new_chart", "save_chart"]

SIZE = 5.4, 4.2  # inches
MARGINS = {"left": 0.14, "right": 0.97, "bottom": 0.12, "top": 0.92}  # fixed, since a fitted layout draws twice


def new_chart(title: str, x_label: str, y_label: str, **properties: Any) -> "Axes":
    """Axes in a figure of their own. ``properties`` are matplotlib's, such as ``xscale``."""
    figure = _figure_class()(figsize=SIZE)
    figure.subplots_adjust(**MARGINS)
    chart = figure.add_subplot(title=title, xlabel=x_label, ylabel=y_label, **properties)
    chart.grid(color="#e6e6e6")
    chart.set_axisbelow(True)
    return chart


def as_svg(chart: "Axes") -> str:
    """An ``<svg>`` element that needs nothing else. Marks with the same label share an entry in its legend."""
    handles, labels = chart.get_legend_handles_labels()
    if entries := dict(zip(labels, handles, strict=True)):
        chart.legend(entries.values(), entries.keys(), loc="best", fontsize="small")
    stream = StringIO()
    figure: Any = chart.figure
    figure.savefig(stream, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    document = stream.getvalue()
    return document[document.index("<svg") :]


def save_chart(chart: "Axes", file: Path) -> None:
    write_atomically(file, CHART_MARK + as_svg(chart).encode())


@cache
def _figure_class() -> type["Figure"]:
    # Standard error is for the cause of a failure, and not for news of a font cache or of a second installation.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        import matplotlib
        from matplotlib.figure import Figure

    matplotlib.rcdefaults()  # the user's own may ask for LaTeX
    matplotlib.rc("svg", fonttype="none", hashsalt="apg_ros")  # text stays text, and the same chart is the same file
    return Figure
