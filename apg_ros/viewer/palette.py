"""The colours that mean the same in the live view, the reports and the charts."""

from collections.abc import Mapping
from html import escape

RED = "#d1382f"  # the policy alone, and trouble
BLUE = "#1f66d0"  # the adapted policy
GREEN = "#1a9a45"  # the goal
BROWN = "#c08a45"  # obstacles
ORANGE = "#e8750a"  # the nearest gap
PURPLE = "#8a4fc7"  # a held object
TEAL = "#3a9aa0"  # what a camera sees
GREY = "#777777"


def rgb(colour: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return red, green, blue


def key(colours: Mapping[str, str]) -> str:
    """HTML that says what each colour stands for."""
    return " ".join(
        f'<span style="white-space:nowrap;margin-right:.8em"><span style="color:{colour}">■</span> '
        f"{escape(meaning)}</span>"
        for meaning, colour in colours.items()
    )
