import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from subprocess import PIPE

import mujoco
import numpy as np
import pytest
from policies import python_policy
from support import POLICY, SHARED

from apg_ros.arm.geometry import clearance
from apg_ros.arm.kinematics import tool_position
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.world import build_world
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.bench.methods import METHODS
from apg_ros.bench.original import departure
from apg_ros.bench.run import Result, Run, Setup, perform
from apg_ros.bench.scoring import Score
from apg_ros.bench.table import table, write_report
from apg_ros.bench.timing import TimedPolicy, ZeroPolicy
from apg_ros.cli.main import main
from apg_ros.errors import InputError
from apg_ros.experiments.algorithm_one import AlgorithmOne, Tuning
from apg_ros.experiments.assignment import Assignment
from apg_ros.experiments.on_arm import EXPLORING, PASSES, Practice
from apg_ros.files.motion import Motion
from apg_ros.files.scene import Scene, load_scene
from apg_ros.policy.policy import SAMPLE_GOAL
from apg_ros.reach.situation import situation_of
from apg_ros.runtime.lockstep import policy_alone
from apg_ros.settings import Configuration, Settings, SimSettings

SCENE = """start: [-0.5, -0.5, 1.5, 0, 0, 0]
start_spread: 0.05
goal: [0.4, 0.25, 0.3]
obstacles: [{name: ball, shape: sphere, position: [0.47, 0.0, 0.37], radius: 0.05}]
"""
YES, NO, CRASH = Score(True, 3.0, False), Score(False, None, False), Score(False, 2.0, True)


@pytest.fixture
def scene(tmp_path):
    (tmp_path / "ball_1.yaml").write_text(SCENE)
    return tmp_path / "ball_1.yaml"


def words(scene, *more):
    return ["bench", str(scene), "--out", str(scene.parent / "out"), "--workers", "1", *map(str, more)]


def results(scene):
    found = [json.loads(file.read_text()) for file in (scene.parent / "out").rglob("result.json")]
    return {(result["method"], result["seed"]): result for result in found}


def figures(rows):
    return {row[0]: dict(zip(rows[0][1:], row[1:], strict=True)) for row in rows[1:]}


def test_every_method_runs_and_is_reported(scene):
    assert main(words(scene, "--episodes", 2, "--set", "learner.budget=48")) == 0
    made, out = {method: result for (method, _), result in results(scene).items()}, scene.parent / "out"
    assert made.keys() == METHODS.keys()
    assert made["free"]["trials"][0]["solved"] and made["ours"]["trials"][0]["solved"]
    for method, result in made.items():
        assert not result["fault"]
        assert len(list(out.glob(f"runs/{method}/ball_1/seed_0/episodes/*.csv"))) == len(result["episodes"])
        if method != "mink":
            assert any(score["unsafe"] for score in result["trials"] + result["episodes"]) == (method == "policy")
    assert len(made["sac"]["episodes"]) == len(made["algorithm-1"]["episodes"]) == 2
    assert made["ours"]["departures"] and made["ours"]["ticks"] and made["mink"]["ticks"]
    assert made["planner"]["trials"][0]["solved"] and made["new-goal"]["trials"][0]["solved"]
    table = (out / "table.md").read_text()
    assert "as a share of SAC's" in table and "as a multiple of the planner's" in table
    assert (out / "report.html").read_text().count("<svg") == len(list(out.glob("*.svg"))) == 3


def test_an_outside_judge_scores_trials_and_episodes(scene, judge):
    assert main(words(scene, "--methods", "policy", "frozen", "--judge", SHARED / "bench/judge.py")) == 0
    made = results(scene)
    assert made["policy", 0]["trials"][0]["unsafe"] and made["free", 0]["trials"][0]["solved"]
    hulls = judge.Judge({"goal": [0.4, 0.25, 0.3]})
    for kind in "trials", "episodes":
        verdict = hulls(*judge.read_motion(scene.parent / f"out/runs/frozen/ball_1/seed_0/{kind}/0001.csv"))
        assert made["frozen", 0][kind][0] == {"solved": True, "arrival": verdict.arrival, "unsafe": False, "kept": None}


def test_a_broken_judge_scores_nothing(scene, capsys):
    (script := scene.parent / "judge.py").write_text("raise SystemExit('no meshes')")
    assert main(words(scene, "--methods", "policy", "--judge", script)) == 2
    assert "no meshes" in capsys.readouterr().err and not results(scene)


def test_a_killed_benchmark_resumes_with_the_same_results(scene):
    arguments = words(scene, "--methods", "policy", "--seeds", *range(12))
    command = [sys.executable, "-m", "apg_ros.cli", *arguments, "--workers", "2"]
    with subprocess.Popen(command, stdout=PIPE, text=True) as process:
        assert any(line.startswith("2/24") for line in process.stdout)
        process.kill()
        process.stdout.read()  # ends only once the workers, which share the pipe, have gone too
    kept = results(scene)
    assert main(arguments) == 0
    assert len(kept) >= 2 and len(results(scene)) == 24
    assert all(results(scene)[key] == result for key, result in kept.items())
    assert len({json.dumps(result["trials"]) for result in results(scene).values()}) == 2


def test_results_of_different_settings_are_never_mixed(scene, capsys):
    assert main(words(scene, "--methods", "policy")) == 0
    assert main(words(scene, "--methods", "policy", "--set", "sim.gain=0.8", "--episodes", 5)) == 2
    assert "--episodes, sim.gain" in capsys.readouterr().err
    scene.write_text(SCENE.replace("0.05}", "0.06}"))
    assert main(words(scene, "--methods", "policy")) == 2
    assert "another scene 'ball_1'" in capsys.readouterr().err
    setup = Setup(scene.parent / "out", POLICY, None, Configuration(), 1)
    with pytest.raises(InputError, match="worker"):
        perform(setup, setup.fingerprint() | {"the code of apg_ros": "older"}, Run("policy", scene, 0))


@pytest.mark.parametrize(
    ("more", "said"),
    [
        (["--judge", "nothing.py"], "nothing.py"),
        (["--set", "sim.gian=1"], "sim.gain"),
        (["--ray", "head"], "HOST:PORT"),
    ],
)
def test_bad_options_are_refused(scene, capsys, more, said):
    assert main(words(scene, "--methods", "policy", *more)) == 2
    assert said in capsys.readouterr().err


def test_a_missing_rival_is_named_before_anything_runs(scene, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "daqp", None)
    assert main(words(scene, "--methods", "mink")) == 2
    assert "apg_ros[bench]" in capsys.readouterr().err and not results(scene)


def test_an_absent_cluster_is_refused(scene, capsys):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert main(words(scene, "--methods", "policy", "--ray", f"127.0.0.1:{deaf.getsockname()[1]}")) == 2
    assert "no cluster answers" in capsys.readouterr().err


HEAD = """import ray, sys
options = dict(num_cpus=1, include_dashboard=False, object_store_memory=10**8, _node_ip_address="127.0.0.1")
print(ray.init("local", _temp_dir=sys.argv[1], **options).address_info["gcs_address"], flush=True)
sys.stdin.read()
ray.shutdown()
"""


def test_runs_on_a_ray_cluster(scene):
    # Unless it finds this file, Ray asks the clouds' metadata services where it is, even with its statistics off.
    (scene.parent / "ray_bootstrap_config.yaml").write_text("{}")
    environment = os.environ | {
        "HOME": str(scene.parent),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this keeps it to loopback
    }
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short,  # its sockets need short paths
        subprocess.Popen(
            [sys.executable, "-c", HEAD, short], env=environment, stdin=PIPE, stdout=PIPE, text=True
        ) as head,
    ):
        address = next(line for line in head.stdout if line.startswith("127.0.0.1:")).strip()
        command = [sys.executable, "-m", "apg_ros.cli", *words(scene, "--methods", "policy", "--ray", address)]
        ran = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300, check=False)
    assert ran.returncode == 0, ran.stderr
    assert results(scene)["policy", 0]["trials"][0]["unsafe"] and results(scene)["free", 0]["trials"][0]["solved"]


def test_the_table_counts_learning_and_compares_like_with_like():
    rows = figures(
        table(
            [
                Result("free", "ball_1", 0, "", [Score(True, 2.0, False)] * 2),
                Result("ours", "ball_1", 0, "", [YES, NO], [CRASH], wall_time=1.0, ticks=[50]),
                Result("ours", "wall_1", 0, "", [YES, YES], wall_time=9.0, ticks=[900, 900]),
                Result("sac", "ball_1", 0, "", [NO, CRASH], wall_time=20.0),
                Result("mink", "ball_1", 0, "", [NO, NO], ticks=[200]),
            ],
            {},
        )
    )
    assert rows["Trials solved"]["ours"] == "75.0% of 4" and rows["… ball"]["ours"] == "50.0% of 2"
    assert rows["Motions with a contact or a broken limit"]["ours"] == "1 of 5"
    assert rows["… as a share of SAC's"]["ours"] == "0.05"
    assert rows["… median as a share of mink's"]["ours"] == "0.25"
    assert rows["… as a multiple of the free policy's"] == {"free": "1.00", "ours": "1.50", "sac": "–", "mink": "–"}


def test_a_scene_name_stays_text(tmp_path):
    text = write_report(tmp_path, [Result("ours", "<b>|_1", 0, "", [YES], wall_time=1.0)], {}, [])
    assert r"\<b\>\|" in text and "<b>" not in (tmp_path / "report.html").read_text()


def test_departure_is_from_the_path_whatever_the_pace():
    poses = np.linspace([0, -0.5, 1.5, 0, 0, 0], [1, -0.5, 1.5, 0, 0, 0], 101)
    astray = poses.copy()
    astray[50, 1] += 0.05
    world = build_world(gen3_lite())
    tools = tool_position(world, np.array([poses[50], astray[50]]))[0]
    assert departure(world, Motion(poses=list(poses)), Motion(poses=list(poses[::4]))) < 1e-3
    expected = np.linalg.norm(tools[0] - tools[1])
    assert departure(world, Motion(poses=list(astray)), Motion(poses=list(poses))) == pytest.approx(expected, rel=0.02)


def test_the_zero_policy_stays_still_and_the_timed_one_is_the_policy(scene, policy):
    reach, arm = load_scene(scene), MujocoArm((), SimSettings())
    plain, timed, zero = (
        np.array(policy_alone(arm, situation_of(reach, one, Settings()), reach.start, 1.0).poses)
        for one in (policy, TimedPolicy(POLICY), ZeroPolicy(POLICY))
    )
    assert np.allclose(plain, timed) and np.ptp(plain, axis=0).max() > 0.1 and np.ptp(zero, axis=0).max() < 1e-6


def test_algorithm_one_updates_once_a_step_and_stops_when_it_passes(scene, policy):
    reach = load_scene(scene)
    situation = situation_of(Scene(reach.start, reach.goal), policy, Settings())
    assignment = Assignment(MujocoArm((), SimSettings()), situation, reach.start, 0.05, seed=0, budget=30)
    learner = AlgorithmOne(assignment, Tuning(noise=0.01))
    practice = Practice(assignment, learner)
    driven = np.flatnonzero(np.any(practice.explore().commands, axis=1))[-1] + 1
    assert abs(learner.replay.steps - driven / learner.repeat) <= 1
    assert np.abs(practice.until_passed().actor.weights[-1]).max() > 0
    assert PASSES < len(assignment.episodes) < assignment.budget


def test_an_episode_that_never_arrives_is_cut_short(scene, policy):
    reach = load_scene(scene)
    situation = situation_of(Scene(reach.start, np.array([2.0, 0, 0.3])), policy, Settings())
    assignment = Assignment(MujocoArm((), SimSettings()), situation, reach.start, 0.05, seed=0, budget=1)
    motion = Practice(assignment, AlgorithmOne(assignment, Tuning(noise=0.5))).explore()
    driven = np.flatnonzero(np.any(motion.commands, axis=1))[-1]
    assert motion.times[driven] - motion.times[0] == pytest.approx(EXPLORING, abs=0.1)


def test_mink_has_the_same_arm_and_obstacles(scene, policy):
    from apg_ros.bench.mink_ik import hull_model

    situation = situation_of(load_scene(scene), policy, Settings())
    model, pairs = hull_model(situation)
    data, poses = mujoco.MjData(model), np.linspace([-0.5, -0.5, 1.5, 0, 0, 0], [0.6, -0.4, 1.6, 1, 0.5, -1], 20)
    gaps = clearance(situation.world, poses, 0.1)[0]
    assert gaps.min() < 0.01
    for pose, tool, gap in zip(poses, tool_position(situation.world, poses)[0], gaps, strict=True):
        data.qpos[:] = pose
        mujoco.mj_kinematics(model, data)
        assert data.site("tool_frame").xpos == pytest.approx(tool, abs=1e-5)
        own = min(
            mujoco.mj_geomDistance(model, data, a, b, 0.1, None) for one, other in pairs for a in one for b in other
        )
        assert max(own, 0) == pytest.approx(max(gap, 0), abs=0.01)


def test_a_policy_with_chunks_can_be_timed(tmp_path):
    policy = TimedPolicy(python_policy(tmp_path, "def act(x): return x[:, None, :6].repeat(2, axis=1)", chunk=2))
    poses = np.full((1, 6), 0.5)
    action, _ = policy.step(poses, 0 * poses, SAMPLE_GOAL, policy.memory_after(0 * poses, poses))
    assert action == pytest.approx(poses) and policy.spent > 0
