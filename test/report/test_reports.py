"""What the reports tell. test/viewer/test_browser.py opens one."""

import os
import pty
import re
import subprocess
import sys
from html import unescape

import numpy as np
import pytest
from command_line import apg
from support import JOB, ROOT, SCENE

from apg_ros.files.motion import Motion
from apg_ros.files.scene import load_scene
from apg_ros.reach.situation import situation_of
from apg_ros.report.timeline import timeline_of
from apg_ros.settings import Settings


def test_a_failure_shows_the_very_attempt_that_the_error_speaks_of(tmp_path, capsys):
    assert apg("adapt", SCENE, tmp_path, "--set", "learner.routes=0", "--set", "learner.budget=1") == 1
    ending = re.search(r"the best attempt (ends [\d.]+ cm from the goal)", capsys.readouterr().err)[1]
    report = unescape((tmp_path / "report.html").read_text())
    assert f"<td>the best attempt in the model</td><td>{ending}" in report
    assert re.search(
        r"Where it failed: .* with the tool at \(.*\) m\. Nearest there: [\d.]+ cm between \w+ and", report
    )


def test_an_object_is_carried_from_when_the_fingers_stop_on_it_until_they_open(policy):
    scene = load_scene(JOB)
    situation = situation_of(scene, policy, Settings())
    grasp = situation.task.end_poses(situation.world, 0.0, np.random.default_rng(0))[0]
    turned = grasp + np.eye(6)[0] * 0.2
    motion = Motion(gaps=[0.01] * 7)
    for time, (pose, closure) in enumerate(
        zip([grasp] * 3 + [turned] * 4, [0, 0.3, 0.5, 0.5, 0.5, 0.3, 0], strict=True)
    ):
        motion.add(time, pose, np.zeros(6), closure=closure)
    timeline = timeline_of("job", situation, motion)
    assert [bool(each.held) for each in timeline.surroundings] == [False, False, True, True, True, False, False]
    moved = timeline.surroundings[-1].obstacles[0].position - scene.obstacles[0].position
    assert moved == pytest.approx(timeline.tools[-1] - timeline.tools[0], abs=0.001)


def test_the_readme_s_animation_is_small_and_shows_both_endings():
    animation = (ROOT / "docs/before_after.svg").read_text()
    assert len(animation) < 1_000_000
    assert re.findall(r">([a-z ]+)</text>", animation) == ["collides", "the policy alone", "arrives", "adapted"]


def test_on_a_terminal_long_work_shows_its_progress_and_leaves_a_piped_output_alone():
    script = """
import time
from apg_ros.cli import console
console.PATIENCE = 0.01
with console.progress("starting") as say:
    say("trial 2 of 5")
    time.sleep(0.2)
    print("a result")
"""
    terminal, its_other_end = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    done = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=its_other_end, env=environment)
    assert (done.returncode, done.stdout) == (0, b"a result\n")
    os.close(its_other_end)
    assert b"trial 2 of 5 (" in os.read(terminal, 4096)
    os.close(terminal)
