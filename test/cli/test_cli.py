"""``apg adapt`` and ``apg run``, from the files that go in to the files that come out."""

import subprocess
import sys

import numpy as np
import pytest
import yaml
from command_line import apg, changed_scene, verdicts
from policies import linear_policy
from support import POLICY, SCENE, SHARED

OTHER_ARM = ["--set", "sim.delay=0.125", "--set", "sim.gain=0.8", "--set", "sim.lag=0.06"]


@pytest.mark.parametrize("arm", [[], OTHER_ARM], ids=["measured arm", "other arm"])
@pytest.mark.parametrize("family", ["ball", "clutter", "pole", "shelf", "wall"])
def test_the_judge_finds_every_trial_solved_and_nothing_touched(judge, tmp_path, family, arm):
    scene = SHARED / f"bench/scenes/{family}_07.yaml"
    assert apg("adapt", scene, tmp_path, *arm) == 0
    assert apg("run", scene, tmp_path, "--adapter", tmp_path, *arm) == 0
    episodes, trials = (verdicts(judge, scene, tmp_path / kind) for kind in ("episodes", "trials"))
    assert 1 <= len(episodes) <= 3
    assert all(episode.clearance > 0 and not episode.broken_limits for episode in episodes)
    assert [trial.solved for trial in trials] == [True] * 5


def test_the_real_command_needs_no_ros_and_no_torch(tmp_path):
    code = "import sys; sys.modules.update(rclpy=None, torch=None); from apg_ros.cli.main import main; sys.exit(main())"
    words = [sys.executable, "-c", code, "adapt", SCENE, "--policy", POLICY, "--out", tmp_path]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "episode 1: arrives" in done.stdout
    assert (tmp_path / "episodes/episode_0001.csv").read_text().startswith("time,joint_1,joint_2,")
    for chart in "3D replay", "Orientation error", "Clearance", "Learning curve", "error, half a second ahead":
        assert chart in (tmp_path / "report.html").read_text()


def test_without_an_adapter_the_guard_keeps_the_policy_off_the_shelf(judge, tmp_path):
    assert apg("run", SCENE, tmp_path) == 1
    trials = verdicts(judge, SCENE, tmp_path / "trials")
    assert len(trials) == 5
    assert all(trial.clearance > 0 and not trial.broken_limits for trial in trials)


def test_the_same_seed_gives_the_same_motion_whatever_the_trials(tmp_path):
    motions = []
    for scene, seed in (SCENE, 1), (changed_scene(tmp_path, trials=[]), 1), (SCENE, 2):
        assert apg("adapt", scene, tmp_path / "out", "--seed", seed) == 0
        motions.append([file.read_text() for file in sorted(tmp_path.glob("out/episodes/*"))])
    assert motions[0] == motions[1] != motions[2]
    assert (tmp_path / "out/previous_adapter.safetensors").exists()


def test_with_the_obstacles_gone_the_adapter_changes_nothing(tmp_path):
    assert apg("adapt", SCENE, tmp_path / "adapter") == 0
    bare = changed_scene(tmp_path, obstacles=[])
    assert apg("run", bare, tmp_path / "with", "--adapter", tmp_path / "adapter") == 0
    assert apg("run", bare, tmp_path / "without") == 0
    for number in range(1, 6):
        adapted, plain = (
            np.loadtxt(tmp_path / f"{run}/trials/trial_000{number}.csv", delimiter=",", skiprows=1)
            for run in ("with", "without")
        )
        assert adapted[:100, 1:7] == pytest.approx(plain[:100, 1:7], abs=1e-3)


@pytest.mark.parametrize(
    ("obstacles", "reason"),
    [
        (
            [{"name": "<b>crate", "shape": "box", "position": [0, 0, 0], "size": [0.1, 0.1, 0.1]}],
            "is inside '<b>crate'",
        ),
        (
            [
                {"shape": "box", "position": 0.06 * side * axis, "size": 0.13 - 0.12 * axis}
                for axis in np.eye(3)
                for side in (-1, 1)
            ],
            "there is no room at the goal",
        ),
    ],
    ids=["goal inside", "goal boxed in"],
)
def test_a_hopeless_goal_is_reported_and_the_arm_holds_still(tmp_path, capsys, obstacles, reason):
    goal = np.array(yaml.safe_load(SCENE.read_text())["goal"])
    placed = [
        {**each, "position": (goal + each["position"]).tolist(), "size": np.array(each["size"]).tolist()}
        for each in obstacles
    ]
    assert apg("adapt", changed_scene(tmp_path, obstacles=placed), tmp_path, "--set", "learner.budget=100") == 1
    assert reason in capsys.readouterr().err
    assert (tmp_path / "adapter.safetensors").exists()
    assert not list(tmp_path.glob("episodes/*"))
    assert "<b>" not in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("command", ["adapt", "run"])
def test_bad_input_gets_one_line_and_no_motion(tmp_path, capsys, command):
    weights = np.zeros((15, 6))
    weights[13] = 1  # the root of the goal's y, which is negative only in this scene
    for scene, policy, more, message in [
        (changed_scene(tmp_path, goal=[300, 0, 300]), POLICY, [], "scene.yaml: goal: must be in metres"),
        (SCENE, POLICY, ["--set", "sim.gain=9"], "sim.gain must be a number from 0.5 to 1.5, not 9"),
        (
            SCENE,
            linear_policy(tmp_path, weights * -np.sign(yaml.safe_load(SCENE.read_text())["goal"][1]), then="Sqrt"),
            [],
            "gave NaN",
        ),
    ]:
        assert apg(command, scene, tmp_path / "out", *more, policy=policy) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert message in line
        assert not list(tmp_path.glob("out/*/*.csv"))


def test_a_slow_policy_is_not_hurried_and_one_that_misses_is_pointed_out(tmp_path, capsys):
    idle = linear_policy(tmp_path, np.zeros((15, 6)))
    for policy, top_speed, doubted in (POLICY, 0.75, False), (idle, 0.3, True):
        out = tmp_path / policy.stem
        assert apg("adapt", SCENE, out, policy=policy) == 0
        commands = np.loadtxt(out / "episodes/episode_0001.csv", delimiter=",", skiprows=1)[:, 7:13]
        assert 0.7 * top_speed < np.abs(commands).max() < 1.01 * top_speed
        assert ("apg check-policy" in capsys.readouterr().out) == doubted


def test_a_learner_that_diverges_touches_nothing_and_leaves_an_adapter_that_loads(judge, tmp_path):
    wild = [word for name in ("actor_rate", "critic_rate", "noise") for word in ("--set", f"learner.{name}=1")]
    assert apg("adapt", SCENE, tmp_path, *wild, "--set", "learner.routes=0", "--set", "learner.budget=80") == 1
    assert apg("run", SCENE, tmp_path, "--adapter", tmp_path) == 1
    assert [trial.clearance > 0 for trial in verdicts(judge, SCENE, tmp_path / "trials")] == [True] * 5


def test_a_start_at_the_goal_counts_as_arrived(judge, tmp_path):
    scene = changed_scene(
        tmp_path, start=[0, -0.28, 1.309, 0, -1.047, 0], goal=[0.439, 0.194, 0.449], obstacles=[], trials=[]
    )
    assert apg("adapt", scene, tmp_path) == apg("run", scene, tmp_path) == 0
    assert verdicts(judge, scene, tmp_path / "trials")[0].solved
