"""``apg``, as the tests call it."""

import sys

import numpy as np
import yaml
from support import POLICY, SCENE

from apg_ros.cli.main import main

# The tool points down at the start, and nothing is in the way.
OPEN = {"start": [-0.14, -0.826, 1.034, 1.571, 1.281, 1.431], "goal": [0.3, 0.3, 0.2]}


def arguments(command, scene, out, *more, policy=POLICY):
    return [command, str(scene), "--policy", str(policy), "--out", str(out), *map(str, more)]


def apg(*words, **options):
    """Run it in this process, and return its exit status."""
    return main(arguments(*words, **options))


def apg_process(*words, **options):
    """The command line that runs it in a process of its own."""
    return [sys.executable, "-m", "apg_ros.cli", *arguments(*words, **options)]


def changed_scene(folder, **changes):
    """The sample shelf, with other values for some keys."""
    (folder / "scene.yaml").write_text(yaml.safe_dump(yaml.safe_load(SCENE.read_text()) | changes))
    return folder / "scene.yaml"


def open_scene(folder, **changes):
    (folder / "open.yaml").write_text(yaml.safe_dump(OPEN | changes))
    return folder / "open.yaml"


def verdicts(judge, scene, folder):
    referee = judge.Judge(yaml.safe_load(scene.read_text()))
    return [referee(*judge.read_motion(file)) for file in sorted(folder.glob("*.csv"))]


def poses_in(file):
    return np.loadtxt(file, delimiter=",", skiprows=1)[:, 1:7]
