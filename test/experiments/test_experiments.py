"""Short runs of ``apg reproduce`` and ``apg pretrain``, which must still learn."""

import csv
import subprocess
import sys
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from support import POLICY, ROOT

from apg_ros.arm.robot import gen3_lite
from apg_ros.cli.main import main
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.experiments import lander
from apg_ros.experiments.curve import Run, Score
from apg_ros.experiments.export import export
from apg_ros.experiments.free_reach import FreeReach, random_reaches
from apg_ros.experiments.plan import EPISODES, load_printed
from apg_ros.experiments.prediction import model_errors
from apg_ros.learning.apg import adapted
from apg_ros.learning.network import Network
from apg_ros.policy.policy import Goal, Policy


def reproduce(folder, *words):
    """The exit status, and the columns of the curve."""
    status = main(["reproduce", *map(str, words), "--out", str(folder)])
    with (folder / "curve.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    assert ET.parse(folder / "added_cost.svg").find(".//*[@id='median']/{*}path") is not None
    return status, {name: [float(row[name]) for row in rows] for name in rows[0]}


@pytest.mark.parametrize("name", ["cartpole-lqr", "cartpole-rl"])
def test_the_cart_goes_to_its_target_and_the_pole_stays_up(tmp_path, name):
    _, curve = reproduce(tmp_path, name, "--episodes", 2, "--seed", 13)
    assert curve["episode"] == [0, 1, 2]
    assert curve["real_steps"] == [0, 500, 1000]
    assert curve["original_cost"] == [-500] * 3
    assert curve["added_cost"][-1] < 0.1 < 0.3 < curve["added_cost"][0]


def test_the_lander_learns_to_hover(tmp_path):
    _, curve = reproduce(tmp_path, "lunar-lander", "--episodes", 4, "--seed", 10)
    assert curve["added_cost"][0] == pytest.approx(4, abs=0.2)  # on the pad
    assert curve["added_cost"][-1] < 0.5


def test_the_landers_original_policy_lands_softly_between_the_flags():
    env = lander.Airborne()
    for seed in range(5):
        state, landed = env.reset(seed=seed)[0], False
        for _ in range(lander.STEPS):
            before, (state, _, landed, _, _) = state, env.step(lander.land(state[None])[0])
            if landed:
                break
        assert landed and abs(state[0]) < 0.2 and abs(before[3]) < 0.2


def test_the_arm_learns_to_miss_the_shelf_without_its_guard(tmp_path):
    status, curve = reproduce(tmp_path, "arm", "--policy", POLICY, "--episodes", 3)
    assert status == 0
    assert curve["added_cost"][0] > 0.005 and curve["added_cost"][-1] == 0
    assert curve["original_cost"][-1] < 0.02


def test_algorithm_1_runs_on_an_ideal_arm_and_gives_the_limits_back(tmp_path):
    limits = gen3_lite().acceleration_limit.copy()
    status, curve = reproduce(tmp_path, "arm", "--policy", POLICY, "--method", "paper", "--ideal-arm", "--episodes", 1)
    assert status == 1 and curve["real_steps"][1] > 0
    assert (gen3_lite().acceleration_limit == limits).all()


def test_algorithm_1_updates_once_a_step_and_its_runs_are_drawn_together(tmp_path):
    _, curve = reproduce(tmp_path / "long", "cartpole-lqr", "--method", "paper", "--episodes", 2)
    assert curve["added_cost"][-1] != curve["added_cost"][0]
    assert Run.load(tmp_path / "long/run.json").updates[-1][0] == curve["real_steps"][-1]
    reproduce(tmp_path / "short", "cartpole-lqr", "--method", "paper", "--episodes", 1, "--seed", 1)
    subprocess.run([sys.executable, "-m", "apg_ros.experiments.figures", tmp_path, tmp_path], check=True, cwd=ROOT)
    assert ET.parse(tmp_path / "cartpole-lqr_gradient.svg").find(".//*[@id='range']//{*}path") is not None


@pytest.mark.parametrize("words", [["cartpole-lqr"], ["arm", "--policy", POLICY]])
def test_a_run_that_diverges_says_so(tmp_path, capsys, words):
    wild = tmp_path / "wild.yaml"
    wild.write_text(
        words[0] + ": {discount: 0.9, actor_rate: 100, critic_rate: 1000, batch: 8, capacity: 100, noise: 0.1}"
    )
    assert reproduce(tmp_path, *words, "--method", "paper", "--settings", wild)[0] == 1
    assert "diverged" in capsys.readouterr().out


@pytest.mark.parametrize("rival", ["ddpg", "ppo", "sac"])
def test_a_rival_keeps_to_its_budget_on_both_tasks(tmp_path, rival):
    status, curve = reproduce(tmp_path, "cartpole-rl", "--method", rival, "--episodes", 1)
    assert status == 1 and 0 < curve["real_steps"][-1] <= 512
    assert 0 < Run.load(tmp_path / "run.json").pretraining_steps <= 512


def test_the_koopman_model_beats_least_squares_on_a_pendulum():
    random, history = np.random.default_rng(0), []
    for _ in range(12):
        states, actions = [random.uniform(-2, 2, 2)], random.uniform(-1, 1, (60, 1))
        for (action,) in actions:
            states.append(states[-1] + 0.05 * np.array([states[-1][1], action - 3 * np.sin(states[-1][0])]))
        history.append((np.array(states), actions))
    errors = model_errors(history, np.ones(2), random)
    assert errors["Koopman, 1-step"] < errors["linear, 1-step"] / 2
    assert errors["Koopman, 20-step"] < errors["linear, 20-step"] / 2


def test_converged_means_three_passes_in_a_row():
    def converged(passes):
        return Run("arm", "default", 0, [Score(0, 0, mark == "+") for mark in passes]).converged()

    assert [converged(passes) for passes in ["-++", "-++-+++-", "+++"]] == [None, 4, 0]


def test_the_printed_settings_have_the_critic_learn_faster():
    for section in [*EPISODES, "ideal-arm"]:
        replay = load_printed(ROOT / "config/paper.yaml", section).replay
        assert replay.critic_rate > replay.actor_rate


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["arm", "--method", "sac"], "runs on cartpole-rl"),
        (["cartpole-rl", "--ideal-arm"], "go with the experiment 'arm'"),
        (["cartpole-rl", "--settings", "x.yaml"], "goes with --method paper"),
        (["cartpole-rl", "--method", "paper", "--settings", str(POLICY)], "unknown key 'model'"),
        (["cartpole-rl", "--out", str(POLICY)], "--out: cannot write"),
    ],
)
def test_bad_options_are_refused_at_once(tmp_path, capsys, words, complaint):
    assert main(["reproduce", "--out", str(tmp_path), *words]) == 2
    assert complaint in capsys.readouterr().err


def test_the_exported_model_is_the_network(tmp_path):
    random = np.random.default_rng(0)
    robot = gen3_lite()
    limit = robot.speed_limit
    actor = Network.zero(random.normal(0, 0.2, 24), random.uniform(0.5, 2, 24), 6, random, width=8)
    for weight in actor.weights:
        weight += random.normal(0, 0.2, weight.shape)
    (poses, goals), velocities = random_reaches(robot, 5, random), random.normal(0, 0.3, (5, 6))
    states = FreeReach(robot, response_of(nominal_fit(robot))).states(np.hstack([poses, velocities]), goals[[0] * 5])[0]
    exported = Policy(export(robot, actor, tmp_path)).act(poses, velocities, Goal(goals[0], np.eye(4)[0]), 0 * poses)
    assert exported == pytest.approx(adapted(actor, states, 0 * poses).clip(-limit, limit), abs=1e-4)


def test_a_briefly_pretrained_policy_reaches_most_goals(tmp_path, capsys):
    main(["pretrain", "--out", str(tmp_path), "--updates", "1200", "--goals", "10"])
    assert int(capsys.readouterr().out.split("reaches ")[1].split()[0]) >= 5
