"""The status in plain words, and the buttons that stop the arm."""

import viser

from apg_ros.viewer.commands import Commands, paragraph, sentence
from apg_ros.viewer.nearest import Gap
from apg_ros.viewer.palette import BLUE, GREEN, GREY, ORANGE, RED
from apg_ros.viewer.system import SILENT, Snapshot, System

HEADLINES = {
    "waiting": ("Waiting", GREY),
    "moving": ("Moving", BLUE),
    "arrived": ("Arrived", GREEN),
    "blocked": ("Blocked", ORANGE),
    "fault": ("Fault", RED),
    SILENT: ("No word from the adapter", RED),
}
STOPPED = "the adapter is disabled, and takes no goal until it is enabled"
LOOK_ONLY = "This view can only look and stop. To command the arm from here, launch with viewer:=control."


class StatusPanel:
    """The buttons come first, so that no text of changing length moves them from under the pointer."""

    def __init__(self, gui: viser.GuiApi, system: System) -> None:
        stop = gui.add_button(
            "Stop", color="red", icon=viser.Icon.HAND_STOP, hint="Brake, and take no goal until enabled."
        )
        cancel = gui.add_button("Cancel the goal", color="gray", hint="Brake, and wait for the next goal.")
        clear_fault = gui.add_button("Clear the fault", color="gray", hint="The arm then waits for a new goal.")
        enable = gui.add_button("Enable", color="gray", hint="Take goals again. This also clears a fault.")
        self._card = gui.add_html("")
        self._gap = gui.add_html("")
        self.commands = Commands(gui)
        self.commands.bind(stop, system.stop)
        self.commands.bind(cancel, system.cancel)
        self.commands.bind(clear_fault, system.clear_fault)
        self.commands.bind(enable, system.enable)
        clear_fault.visible = enable.visible = system.controlled
        self._clear_fault = clear_fault
        self._enable = enable
        if not system.controlled:
            gui.add_html(paragraph(LOOK_ONLY, f"color:{GREY}"))

    def refresh(self, snapshot: Snapshot, gap: Gap | None) -> None:
        headline, colour = HEADLINES.get(snapshot.status, (snapshot.status, GREY))
        reason = snapshot.reason
        if snapshot.status == "waiting" and not snapshot.enabled:
            headline, colour, reason = "Stopped", RED, STOPPED
        self._card.content = paragraph(
            headline, f"color:{colour};font-size:22px;font-weight:700;padding-bottom:0", role="status"
        ) + paragraph(sentence(reason), "min-height:3.3em")
        nearest = f"Nearest gap: {gap}." if gap else "No joint states have come."
        self._gap.content = paragraph(nearest, "min-height:3.3em")
        self._clear_fault.disabled = snapshot.status != "fault"
        self._enable.disabled = snapshot.enabled
        self.commands.refresh()
