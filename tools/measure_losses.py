"""The lifted model beside the linear one, on an arm with a dead band, droop and sag that it is not told of.

    python tools/measure_losses.py POLICY.yaml SCENE.yaml...

One loop reaches each scene's goal in turn, and keeps its model from one to the next.
"""

import sys
from contextlib import closing
from pathlib import Path

import numpy as np

from apg_ros.backends.simulators import open_simulator
from apg_ros.files.scene import load_scene
from apg_ros.policy.policy import Policy
from apg_ros.reach.assessment import assess
from apg_ros.reach.situation import situation_of
from apg_ros.runtime.lockstep import reach
from apg_ros.runtime.stepped import SteppedLoop
from apg_ros.settings import Configuration

ARM = {"sim.dead_band": 0.02, "sim.droop": 0.15, "sim.sag": 0.08}


def measure(policy: Policy, files: list[Path], lifted: bool) -> str:
    configuration = Configuration().changed(ARM | {"koopman.lifted": lifted})
    loop = SteppedLoop(policy, configuration.settings)
    outcomes = []
    errors = []
    for scene in map(load_scene, files):
        situation = situation_of(scene, policy, configuration.settings)
        with closing(open_simulator("mujoco", scene.obstacles, configuration.sim)) as arm:
            motion = reach(arm, loop, situation, scene.start)
        outcomes.append(assess(situation, motion))
        errors.append(np.mean(motion.model_errors))
    arrivals = [outcome.arrival for outcome in outcomes if outcome.solved]
    return (
        f"{len(arrivals)} of {len(files)} solved, {sum(bool(each.contacts) for each in outcomes)} contacts; medians: "
        f"error {1000 * np.median(errors):.1f} mrad, arrival {np.median(arrivals):.2f} s, "
        f"miss {1000 * np.median([each.distance for each in outcomes]):.1f} mm"
    )


if __name__ == "__main__":
    policy_file, *scene_files = map(Path, sys.argv[1:])
    for name, lifted in ("lifted", True), ("linear", False):
        print(f"{name}: {measure(Policy(policy_file), scene_files, lifted)}")
