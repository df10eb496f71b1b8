"""The page: the cell in 3D between two panels, which shows one ``System`` and commands it."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import viser

from apg_ros.arm.kinematics import tool_pose
from apg_ros.settings import CellSettings, Configuration
from apg_ros.viewer.commands import Commands, set_value
from apg_ros.viewer.editing import Editor
from apg_ros.viewer.nearest import Gap, Surroundings
from apg_ros.viewer.palette import BLUE, GREEN, ORANGE, PURPLE, RED, TEAL, key, rgb
from apg_ros.viewer.plots import Plots
from apg_ros.viewer.scene_file import scene_text
from apg_ros.viewer.stage import Stage
from apg_ros.viewer.status import StatusPanel
from apg_ros.viewer.system import NO_POINTS, Snapshot, System
from apg_ros.viewer.tuning import TuningPanel

PERIOD = 1 / 30  # s between two calls of ``refresh``
PANEL_WIDTH = 300  # px
AUTHORITY = "reach.authority"  # the parameter that switches adaptation off
SCENE_FILE = "cell.yaml"
KEY = {
    "the policy's own path": RED,
    "the adapted path": BLUE,
    "goal": GREEN,
    "nearest gap": ORANGE,
    "held object": PURPLE,
    "camera's cloud": TEAL,
}


class View:
    """It only ever reads snapshots, and viser queues what it sends, so no browser can hold up the system.

    ``more_controls`` adds those that only one kind of system has.
    """

    def __init__(
        self,
        server: viser.ViserServer,
        system: System,
        more_controls: Callable[[viser.GuiApi, Commands], None] = lambda gui, commands: None,
    ) -> None:
        self._server = server
        self._system = system
        self._snapshot = Snapshot()
        self._surroundings = lru_cache(maxsize=1)(Surroundings)
        self._drawn: Surroundings | None = None
        self._cell = CellSettings()
        gui = server.gui
        gui.configure_theme(show_logo=False, show_share_button=False, brand_color=rgb(BLUE))
        gui.set_panel_label("apg_ros")
        gui.main_panel.dock_right()
        gui.main_panel.set_width(PANEL_WIDTH)

        self._status = StatusPanel(gui, system)
        commands = self._status.commands
        more_controls(gui, commands)
        self._adapting = gui.add_checkbox("Adaptation", True, hint="Off, the policy runs alone under the guard.")
        self._adapting.on_update(self._on_adapting)
        self._editor = Editor(server, system, commands) if system.controlled else None
        save = gui.add_button("Save as a scene file", color="gray", icon=viser.Icon.DOWNLOAD)
        save.on_click(self._on_save)
        self._stage = Stage(server.scene, server.initial_camera, system.robot)

        panel = gui.add_panel()
        with panel.add_tab("Plots", viser.Icon.CHART_LINE):
            self._plots = Plots(gui)
            gui.add_html(f'<div style="padding:0 .75rem;font-size:13px">{key(KEY)}</div>')
        with panel.add_tab("Parameters", viser.Icon.ADJUSTMENTS):
            self._tuning = TuningPanel(gui, system, commands)
        panel.dock_left()
        panel.set_width(PANEL_WIDTH)
        self._tuning.refresh({})

    def refresh(self) -> None:
        if not self._server.get_clients():
            return
        before = self._snapshot
        self._snapshot = snapshot = self._system.snapshot()
        if snapshot.parameters is not before.parameters:
            self._show_parameters(snapshot)
        with self._server.atomic():
            gap = self._draw(snapshot)
        self._status.refresh(snapshot, gap)
        if gap:
            self._plots.refresh(snapshot, gap)

    def _show_parameters(self, snapshot: Snapshot) -> None:
        cell = {name: value for name, value in snapshot.parameters.items() if name.startswith("cell.")}
        self._cell = Configuration().changed(cell).settings.cell
        self._stage.table.position = 0.0, 0.0, self._cell.table_height
        self._tuning.refresh(snapshot.parameters)
        set_value(self._adapting, snapshot.parameters.get(AUTHORITY) != 0)
        self._adapting.disabled = not self._system.controlled

    def _draw(self, snapshot: Snapshot) -> Gap | None:
        stage = self._stage
        closure = round(snapshot.closure, 1)  # or the collision shapes would be built anew for every picture
        surroundings = self._surroundings(self._system.robot, snapshot.obstacles, self._cell, closure)
        if surroundings is not self._drawn:
            self._drawn = surroundings
            stage.show_obstacles(surroundings)
        stage.show_goal(snapshot.goal)
        stage.show_path("policy", snapshot.policy_path, RED)
        alone = np.array_equal(snapshot.adapted_path, snapshot.policy_path)
        stage.show_path("adapted", NO_POINTS if alone else snapshot.adapted_path, BLUE)
        stage.show_cloud(snapshot.cloud)
        stage.arm.base.visible = snapshot.pose is not None
        if snapshot.pose is None:
            stage.show_gap(None)
            return None
        stage.arm.move(snapshot.pose, snapshot.closure)
        stage.show_gap(surroundings.ends(snapshot.pose))
        if self._editor:
            self._editor.refresh(snapshot, self._cell, tool_pose(surroundings.world, snapshot.pose)[0])
        return surroundings.gap(snapshot.pose)

    def _on_adapting(self, event: viser.GuiEvent[Any]) -> None:
        wanted = self._adapting.value
        if event.client and not self._status.commands.run(self._system.set_parameters, {AUTHORITY: float(wanted)}):
            set_value(self._adapting, not wanted)

    def _on_save(self, event: viser.GuiEvent[Any]) -> None:
        self._status.commands.run(self._save, event.client)

    def _save(self, client: viser.ClientHandle) -> None:
        """As a download: the server writes no file, and a browser replaces none unasked."""
        text = scene_text(self._system.scene(), self._snapshot.parameters)
        client.send_file_download(SCENE_FILE, text.encode(), save_immediately=True)
