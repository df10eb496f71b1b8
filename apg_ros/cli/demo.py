"""``apg demo``: the real nodes and a simulated arm adapt the policy to a scene, while this process watches."""

import argparse
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from apg_ros.adaptation.store import save_adapter, stored_adapter
from apg_ros.backends.simulators import open_simulator
from apg_ros.cli.console import STARTING, progress
from apg_ros.cli.recording import ending_as_adapter
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.errors import ApgError
from apg_ros.files.motion import Motion
from apg_ros.files.output import output_folder
from apg_ros.files.scene import load_scene
from apg_ros.policy.policy import Policy
from apg_ros.reach.assessment import assess
from apg_ros.reach.refusal import screen
from apg_ros.reach.situation import situation_of
from apg_ros.reach.warm_up import warm_up
from apg_ros.report.animation import write_animation
from apg_ros.report.forecasts import best_attempt
from apg_ros.report.reach import Story, write_report
from apg_ros.resources import SAMPLE_POLICY, SAMPLE_SCENE, resource
from apg_ros.ros.system import simulation
from apg_ros.runtime.lockstep import policy_alone
from apg_ros.runtime.request import LONGEST_MOTION
from apg_ros.settings import Configuration

PATIENCE = 180.0  # s, enough to compile the kernels on a slow machine; the reach has its own time besides
MOTION = "motion.csv"
REPORT = "report.html"
ANIMATION = "before_after.svg"


def main(arguments: Sequence[str]) -> int:
    """A job that is not done is an ``ApgError``."""
    parser = argparse.ArgumentParser("apg demo", description="Adapt to a scene with the ROS 2 nodes, in simulation.")
    parser.add_argument("--scene", type=Path, metavar="SCENE.yaml", help="default: a shelf")
    parser.add_argument("--policy", type=Path, metavar="POLICY.yaml", help="default: the sample policy")
    parser.add_argument("--out", type=Path, default=Path("out/demo"), metavar="DIR", help="folder for the results")
    options = parser.parse_args(arguments)
    _demo(options.scene or resource(SAMPLE_SCENE), options.policy or resource(SAMPLE_POLICY), options.out)
    return 0


def _demo(scene_file: Path, policy_file: Path, out: Path) -> None:
    from apg_ros.cli.demo_recorder import open_recorder, record  # so that --help needs no ROS

    scene = load_scene(scene_file, with_trials=False)
    configuration = Configuration()
    situation = situation_of(scene, Policy(policy_file), configuration.settings)
    stored_adapter(out, situation.policy)  # refuses a folder that could not take the result
    # The nodes save in an empty folder, since the adapter in ``out`` would leave them nothing to learn.
    with (
        output_folder(out, [MOTION, REPORT, ANIMATION]) as folder,
        ending_as_adapter(out, situation.policy),
        TemporaryDirectory() as empty,
        open_recorder(situation.robot, bool(scene.job)) as recorder,
    ):
        with progress(STARTING), closing(open_simulator("mujoco", scene.obstacles, configuration.sim)) as arm:
            warm_up()
            before = policy_alone(arm, situation, scene.start, until_contact=True)
        folder.clear()
        after = recorder.motion
        try:
            screening = screen(situation, response_of(nominal_fit(situation.robot)), scene.start)
            if screening.refusal:
                raise ApgError(screening.refusal)
            patience = PATIENCE + len(scene.steps) * LONGEST_MOTION / situation.pace
            print("starting the nodes, which then say what they do", flush=True)
            record(recorder, simulation(scene_file, policy_file, empty, send_goal=False), patience)
            if screening.doubt:
                print(f"note: {screening.doubt}")
        except BaseException as error:
            after.trim()
            after.trouble = str(error) or "interrupted"
            raise
        finally:
            _report(
                out, Story(scene_file.name, situation, scene.steps, before, curve=recorder.curve), after, scene.start
            )
        if not after.times:
            raise ApgError(f"the arm did not move: {after.trouble or 'it is at the goal already'}")
        if not (outcome := assess(situation, after)).solved:
            raise ApgError(f"not adapted: {outcome}")
        save_adapter(out, *stored_adapter(Path(empty), situation.policy), situation.policy)
        folder.ended_well()


def _report(out: Path, story: Story, after: Motion, start: np.ndarray) -> None:
    situation = story.situation
    print(f"\nbefore, the policy alone: {assess(situation, story.before)}")
    if after.times:
        after.save(out / MOTION, situation.robot.joints)
        print(f"after, the adapted policy: {assess(situation, after)}")
        write_animation(out / ANIMATION, situation, story.before, after)
        story = replace(story, motions={"over ROS": after})
    else:
        attempt = best_attempt(situation, response_of(nominal_fit(situation.robot)), (), start)
        story = replace(story, attempt=attempt, notes=["The arm did not move.", after.trouble])
    write_report(out / REPORT, story)
    print(f"report: {out / REPORT}")
