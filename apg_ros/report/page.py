"""A page of notes, a replay, a table and charts."""

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from apg_ros.files.atomic import write_atomically
from apg_ros.report.chart import as_svg
from apg_ros.viewer.palette import key

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# files/output.py knows our pages by how this begins.
STYLE = """body{font:15px/1.5 sans-serif;max-width:1080px;margin:2em auto;padding:0 1em;color:#222}
svg{max-width:100%}table{border-collapse:collapse;margin:1em 0}td,th{border-bottom:1px solid #ddd;padding:.3em .8em;
text-align:left}iframe{width:100%;height:560px;border:1px solid #ddd;border-radius:6px}"""
HOW_TO_LOOK = "Drag to turn the view, and scroll to zoom."


def write_page(
    file: Path,
    title: str,
    notes: Sequence[str],
    table: Sequence[Sequence[str]],
    charts: Sequence["Axes"],
    replay: str = "",
    colours: Mapping[str, str] | None = None,
) -> None:
    """One HTML file that needs nothing else. The table's first row is its header. All text stays text.

    ``replay`` is a document of its own, in which the ``colours`` have their meanings.
    """
    header, *rows = table
    lines = [
        "<!doctype html>",
        f'<html lang="en"><head><meta charset="utf-8">{_element("title", title)}<style>{STYLE}</style></head>',
        "<body>",
        _element("h1", title),
        *(_element("p", note) for note in notes),
        *([_frame(replay), f"<p>{key(colours or {})} {HOW_TO_LOOK}</p>"] if replay else []),
        "<table>",
        _row("th", header),
        *(_row("td", row) for row in rows),
        "</table>",
        *map(as_svg, charts),
        "</body></html>",
    ]
    write_atomically(file, "\n".join(lines).encode("ascii", "xmlcharrefreplace"))


def _frame(document: str) -> str:
    return f'<iframe title="3D replay" srcdoc="{escape(document)}"></iframe>'


def _row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(_element(tag, cell) for cell in cells)}</tr>"


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text, quote=False)}</{tag}>"
