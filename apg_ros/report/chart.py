"""Small SVG charts, and a page to hold them. A plotting library would take longer to load than adapting takes."""

import xml.etree.ElementTree as ET
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil, floor, log10
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from apg_ros.files.atomic import write_atomically

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 520, 400, 58, 14, 34, 46  # px
RED, BLUE, GREEN, BROWN, GREY = "#d1382f", "#1f66d0", "#1a9a45", "#c08a45", "#777777"
SVG = "http://www.w3.org/2000/svg"
STYLE = """body{font:15px/1.5 sans-serif;max-width:1080px;margin:2em auto;padding:0 1em;color:#222}
svg{max-width:100%}table{border-collapse:collapse;margin:1em 0}td,th{border-bottom:1px solid #ddd;padding:.3em .8em;
text-align:left}"""


def add(parent: ET.Element, tag: str, text: str | None = None, **attributes: Any) -> ET.Element:
    element = ET.SubElement(parent, tag, {key.replace("_", "-"): str(value) for key, value in attributes.items()})
    element.text = text
    return element


@dataclass
class Chart:
    title: str
    x_label: str
    y_label: str
    same_scale: bool = False  # on both axes, as for a map
    _marks: list[tuple[str, np.ndarray, str, str]] = field(default_factory=list)

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, label: str = "") -> None:
        self._marks.append(("line", np.column_stack([x, y]), colour, label))

    def area(self, x: ArrayLike, y: ArrayLike, colour: str, label: str = "") -> None:
        self._marks.append(("area", np.column_stack([x, y]), colour, label))

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, label: str = "") -> None:
        self._marks.append(("dots", np.column_stack([x, y]), colour, label))

    def svg(self) -> ET.Element:
        svg = ET.Element("svg", xmlns=SVG, viewBox=f"0 0 {WIDTH} {HEIGHT}", width=str(WIDTH))
        svg.set("style", "font:12px sans-serif;background:white")
        points = np.vstack([mark[1] for mark in self._marks] or [np.zeros((1, 2))])
        room = np.array([WIDTH - LEFT - RIGHT, HEIGHT - TOP - BOTTOM])
        span = 1.1 * np.where(np.ptp(points, axis=0) > 1e-9, np.ptp(points, axis=0), 1)
        span = (span / room).max() * room if self.same_scale else span
        low = (points.min(axis=0) + points.max(axis=0) - span) / 2

        def place(points: ArrayLike) -> np.ndarray:
            return ((points - low) / span * room * [1, -1] + [LEFT, HEIGHT - BOTTOM]).round(1)

        for value in _round_numbers(low[0], span[0]):
            x = place([value, 0])[0]
            add(svg, "line", x1=x, x2=x, y1=TOP, y2=HEIGHT - BOTTOM, stroke="#e6e6e6")
            add(svg, "text", f"{value:g}", x=x, y=HEIGHT - BOTTOM + 16, text_anchor="middle")
        for value in _round_numbers(low[1], span[1]):
            y = place([0, value])[1]
            add(svg, "line", x1=LEFT, x2=WIDTH - RIGHT, y1=y, y2=y, stroke="#e6e6e6")
            add(svg, "text", f"{value:g}", x=LEFT - 6, y=y + 4, text_anchor="end")
        add(svg, "text", self.title, x=LEFT, y=20, font_size=15, font_weight="bold")
        add(svg, "text", self.x_label, x=LEFT + room[0] / 2, y=HEIGHT - 10, text_anchor="middle")
        add(svg, "text", self.y_label, transform=f"translate(14 {TOP + room[1] / 2}) rotate(-90)", text_anchor="middle")
        for kind, points, colour, _ in self._marks:
            listed = " ".join(f"{x},{y}" for x, y in place(points).tolist())
            if kind == "line":
                add(svg, "polyline", points=listed, fill="none", stroke=colour, stroke_width=2)
            elif kind == "area":
                add(svg, "polygon", points=listed, fill=colour, fill_opacity=0.3, stroke=colour)
            else:
                for x, y in place(points):
                    add(svg, "circle", cx=x, cy=y, r=4, fill=colour)
        legend = {label: colour for _, _, colour, label in self._marks if label}
        for row, (label, colour) in enumerate(legend.items()):
            add(svg, "text", label, x=WIDTH - RIGHT - 6, y=TOP + 16 * (row + 1), fill=colour, text_anchor="end")
        return svg

    def save(self, file: Path) -> None:
        write_atomically(file, ET.tostring(self.svg()))


def _round_numbers(low: float, span: float) -> list[float]:
    power = 10.0 ** floor(log10(span / 8))
    step = next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= 8)
    return [round(index * step, 12) + 0.0 for index in range(ceil(low / step), floor((low + span) / step) + 1)]


def write_page(
    file: Path, title: str, notes: Sequence[str], table: Sequence[Sequence[str]], charts: Sequence[Chart]
) -> None:
    """One HTML file that needs nothing else. The table's first row is its header. All text stays text."""
    page = ET.Element("html", lang="en")
    head = add(page, "head")
    body = add(page, "body")
    add(head, "meta", charset="utf-8")
    add(head, "title", title)
    add(head, "style", STYLE)
    add(body, "h1", title)
    for note in notes:
        add(body, "p", note)
    rows = add(body, "table")
    for number, cells in enumerate(table):
        row = add(rows, "tr")
        for cell in cells:
            add(row, "td" if number else "th", cell)
    body.extend([chart.svg() for chart in charts])
    write_atomically(file, b"<!doctype html>\n" + ET.tostring(page, method="html"))
