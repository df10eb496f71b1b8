"""What ``apg adapt`` and ``apg run`` share: their options, and the scene and the simulated arm that those name."""

import argparse
from dataclasses import replace
from pathlib import Path

from apg_ros.backends.interface import SimulatedArm
from apg_ros.backends.simulators import SIMULATORS, open_simulator
from apg_ros.errors import InputError
from apg_ros.files.document import Entry
from apg_ros.files.options import command_parser
from apg_ros.files.parameters import configure, scene_parameters
from apg_ros.files.scene import Scene, parse_scene
from apg_ros.policy.policy import Policy
from apg_ros.reach.situation import Situation, situation_of
from apg_ros.reach.warm_up import warm_up


def simulation_parser(name: str, purpose: str) -> argparse.ArgumentParser:
    parser = command_parser(name, purpose)
    parser.add_argument("scene", type=Path, metavar="SCENE.yaml")
    parser.add_argument("--policy", type=Path, required=True, metavar="POLICY.yaml")
    parser.add_argument("--arm", choices=SIMULATORS, default="mujoco", help="the simulator; default: mujoco")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="set a parameter")
    return parser


def open_simulation(options: argparse.Namespace, with_trials: bool) -> tuple[Scene, Situation, SimulatedArm]:
    warm_up()
    document = Entry.read(options.scene)
    configuration = configure(options.set, scene_parameters(document))
    cell = configuration.settings.cell
    scene = parse_scene(document, with_trials, cell)
    policy = Policy(options.policy)
    if policy.format == "trajectory":
        raise InputError(f"{options.policy}: with 'format: trajectory' there is no model to run; use the ROS nodes")
    # The scene's parameters are in the configuration already, where --set comes after them.
    situation = situation_of(replace(scene, parameters={}), policy, configuration.settings)
    return scene, situation, open_simulator(options.arm, scene.obstacles, configuration.sim, cell)
