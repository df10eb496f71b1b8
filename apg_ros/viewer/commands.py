"""The way from a control on the page to the system, and from a refusal back to the page."""

import time
from collections.abc import Callable
from html import escape
from typing import Any

import viser

from apg_ros.errors import ApgError
from apg_ros.viewer.palette import RED

SHOWN_FOR = 15.0  # s


class Commands:
    """The latest refusal stands on the page for a while, where this was made."""

    def __init__(self, gui: viser.GuiApi) -> None:
        self._notice = gui.add_html("", visible=False)
        self._refused = 0.0

    def run(self, command: Callable[..., object], *arguments: Any) -> bool:
        """Returns whether it was taken."""
        self._notice.visible = False
        try:
            command(*arguments)
        except ApgError as error:
            self._refused = time.monotonic()
            self._notice.content = paragraph(sentence(str(error)), f"color:{RED};font-weight:600", role="alert")
            self._notice.visible = True
            return False
        return True

    def bind(self, button: viser.GuiButtonHandle | viser.GuiButtonGroupHandle, command: Callable[[], object]) -> None:
        def on_click(_: object) -> None:
            self.run(command)

        button.on_click(on_click)

    def refresh(self) -> None:
        if time.monotonic() - self._refused > SHOWN_FOR:
            self._notice.visible = False


def set_value(control: Any, value: object) -> None:
    """Type checkers take the value of viser's controls to be read-only."""
    control.value = value


def paragraph(text: str, style: str = "", role: str = "note") -> str:
    """HTML in which ``text`` stays text. viser's markdown is never used, since it runs what stands in braces."""
    return (
        f'<div role="{role}" style="padding:0 .75rem .5rem;font-size:13px;line-height:1.35;overflow-wrap:anywhere;'
        f'{style}">{escape(text)}</div>'
    )


def sentence(text: str) -> str:
    """With a capital letter, unless it begins with a name such as ``guard.margin``, and with a full stop."""
    first, space, rest = text.partition(" ")
    return f"{first.capitalize() if first.isalpha() else first}{space}{rest}." if text else ""
