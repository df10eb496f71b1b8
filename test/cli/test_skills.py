"""Repeating policies through the command line: their motion is kept, and not replaced."""

import numpy as np
import pytest
import yaml
from command_line import apg, poses_in
from policies import python_policy
from support import ROOT, SCENE, SHARED, require

from apg_ros.arm.twist import tool_motion

POLISH, JAR = ROOT / "examples/policy/polish.yaml", ROOT / "examples/polish.yaml"


def scene_with(folder, **keys):
    (folder / "scene.yaml").write_text(yaml.safe_dump(yaml.safe_load(JAR.read_text()) | keys))
    return folder / "scene.yaml"


def test_a_skill_with_a_hidden_state_is_kept_by_the_judge_s_account(skill_judge, judge, tmp_path):
    scene, policy = SHARED / "bench/skills/scenes/eight_2.yaml", SHARED / "bench/skills/eight.yaml"
    require(scene.exists(), "the skills, in ../shared")
    assert apg("adapt", scene, tmp_path, policy=policy) == 0
    (episode,) = tmp_path.glob("episodes/*")
    assert judge.read_motion(episode)[0][-1] < judge.read_motion(scene.with_suffix(".lap.csv"))[0][-1]
    assert apg("run", scene, tmp_path, "--adapter", tmp_path, policy=policy) == 0
    assert skill_judge.SkillJudge(scene)(*judge.read_motion(tmp_path / "trials/trial_0001.csv")).solved


def test_the_offset_is_needed_for_the_jar_and_is_not_used_without_it(tmp_path, capsys):
    short, adapter = scene_with(tmp_path, duration=16), tmp_path / "adapter"
    assert apg("run", short, tmp_path / "guard", policy=POLISH) == 1
    assert apg("adapt", short, adapter, policy=POLISH) == 0
    assert apg("run", short, tmp_path / "bent", "--adapter", adapter, policy=POLISH) == 0
    free = scene_with(tmp_path, duration=16, obstacles=[])
    assert apg("run", free, tmp_path / "alone", policy=POLISH) == 0
    assert apg("run", free, tmp_path / "unused", "--adapter", adapter, policy=POLISH) == 0
    bent, alone, unused = (
        tool_motion(poses_in(tmp_path / name / "trials/trial_0001.csv")[:640])[0]
        for name in ("bent", "alone", "unused")
    )
    assert np.abs(unused - alone).max() < 0.002
    departures = np.linalg.norm(bent - alone, axis=1)
    assert np.median(departures) < 0.005 < 0.03 < departures.max()


@pytest.mark.parametrize(
    ("scene", "policy", "status", "message"),
    [
        (SCENE, POLISH, 2, "so the scene needs a 'duration'"),
        (JAR, ROOT / "examples/policy/reach.yaml", 2, "only has a meaning for a policy with 'repeats: true'"),
        (JAR, ROOT / "examples/policy/trajectory.yaml", 2, "there is no model to run"),
        (JAR, None, 1, "does not move the tool"),
    ],
)
def test_what_is_no_skill_is_refused(tmp_path, capsys, scene, policy, status, message):
    policy = policy or python_policy(tmp_path, "def act(x): return 0 * x[:, :6]", repeats=True)
    assert apg("run", scene, tmp_path / "out", policy=policy) == status
    assert message in capsys.readouterr().err
