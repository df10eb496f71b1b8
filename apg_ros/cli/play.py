"""``apg play``: the simulated arm in a browser, to try things on."""

import argparse
import os
import sys
import threading
import time
import webbrowser
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import viser

from apg_ros.cli.console import STARTING, progress
from apg_ros.errors import InputError
from apg_ros.files.document import Entry
from apg_ros.files.options import whole_number
from apg_ros.files.parameters import configure, scene_parameters
from apg_ros.files.scene import parse_scene
from apg_ros.policy.policy import Policy
from apg_ros.reach.situation import situation_of
from apg_ros.reach.warm_up import warm_up
from apg_ros.resources import SAMPLE_POLICY, SAMPLE_SCENE, SAMPLE_SKILL, resource
from apg_ros.viewer.commands import Commands, set_value
from apg_ros.viewer.server import USUAL_PORTS, LocalServer
from apg_ros.viewer.simulation import NO_CAMERA, Setup, Simulation
from apg_ros.viewer.view import PERIOD, View

SKILL_SCENE = "examples/polish.yaml"
SAMPLES = {
    "Reach into a shelf": (SAMPLE_SCENE, SAMPLE_POLICY),
    "Pick and place a cup": ("examples/cup.yaml", SAMPLE_POLICY),
    "Wipe around a jar": (SKILL_SCENE, SAMPLE_SKILL),
}
OWN = "Your own files"

Setups = Mapping[str, Callable[[], Setup]]  # each by its title


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("apg play", description="Open the simulated arm in a browser, until interrupted.")
    parser.add_argument("scene", type=Path, nargs="?", metavar="SCENE.yaml", help="default: a sample")
    parser.add_argument("--policy", type=Path, metavar="POLICY.yaml", help="default: a sample")
    port_help = f"on 127.0.0.1; default: {USUAL_PORTS[0]}, or the next that is free"
    parser.add_argument("--port", type=whole_number(0, 65535), metavar="N", help=port_help)
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="set a parameter")
    options = parser.parse_args(arguments)
    setups = {
        title: partial(read_setup, resource(scene), resource(policy), options.set)
        for title, (scene, policy) in SAMPLES.items()
    }
    if options.scene or options.policy:
        setups = {OWN: partial(read_setup, options.scene, options.policy, options.set), **setups}
    with suppress(KeyboardInterrupt):  # the usual way to end it
        _play(setups, options.port)
    return 0


def read_setup(scene_file: Path | None, policy_file: Path | None, assignments: Sequence[str] = ()) -> Setup:
    """For a file that is not given, the sample that suits the other stands in."""
    policy = Policy(policy_file) if policy_file else None
    document = Entry.read(scene_file or resource(SKILL_SCENE if policy and policy.repeats else SAMPLE_SCENE))
    configuration = configure(assignments, scene_parameters(document), unused=(NO_CAMERA,))
    scene = parse_scene(document, with_trials=False, cell=configuration.settings.cell)
    policy = policy or Policy(resource(SAMPLE_SKILL if scene.steps[0].task.endless else SAMPLE_POLICY))
    if policy.format == "trajectory":
        raise InputError(f"{policy.file}: with 'format: trajectory' there is no model to run; use the ROS nodes")
    situation_of(scene, policy, configuration.settings)  # refuses a pair that does not go together
    return Setup(scene, policy, configuration)


def _play(setups: Setups, port: int | None) -> None:
    server = LocalServer(port)
    try:
        with progress(STARTING):
            warm_up()
            simulation = Simulation(next(iter(setups.values()))())
        with ThreadPoolExecutor(1) as thread, closing(simulation):
            view = View(server, simulation, partial(add_sample_controls, simulation, setups))
            print(f"viewer: {server.url}  (Ctrl-C ends it)", flush=True)
            _open_browser(server.url)
            ticking = thread.submit(simulation.run)
            watched = False
            while not ticking.done():
                if not watched and (watched := bool(server.get_clients())):
                    simulation.run_again()  # only now, so that nobody misses the reach
                view.refresh()
                time.sleep(PERIOD)
            ticking.result()
    finally:
        server.stop()


def add_sample_controls(simulation: Simulation, setups: Setups, gui: viser.GuiApi, commands: Commands) -> None:
    choice = gui.add_dropdown("Sample", list(setups))
    loading = gui.add_progress_bar(100, animated=True, visible=False)
    again = gui.add_button("Run again", icon=viser.Icon.PLAYER_PLAY, hint="From the start.")
    commands.bind(again, simulation.run_again)
    one_at_a_time = threading.Lock()
    running = choice.value

    @choice.on_update
    def load(_: object) -> None:
        nonlocal running
        with one_at_a_time:
            title = choice.value
            if title == running or title not in setups:
                return
            loading.visible = True
            if commands.run(lambda: simulation.load(setups[title]())):
                running = title
            loading.visible = False
        if running != title:
            set_value(choice, running)


def _open_browser(url: str) -> None:
    """Only for somebody at a desktop. In a thread, since some browsers' commands last as long as their windows."""
    if sys.stdout.isatty() and (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
