"""Obstacles that come, go and move, and parameters that change, through the real nodes in real time."""

from dataclasses import replace

import numpy as np
import pytest
from live_support import OPEN, expect, hear, running_cell, tune
from std_msgs.msg import Float64MultiArray

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import gen3_lite
from apg_ros.bench.live.cases import Case, Mover
from apg_ros.bench.live.trials import contacts, score
from apg_ros.cli.main import main
from apg_ros.ros import topics
from apg_ros.settings import CostSettings

BALL = Case(
    OPEN.document
    | {"obstacles": [{"name": "ball", "shape": "sphere", "position": [0.45, -0.15, 0.38], "radius": 0.06}]}
)


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr("apg_ros.bench.live.cell.PATIENCE", 60.0)  # for a busy machine


def ball(position, velocity, begins, ends):
    return Mover(
        Obstacle("mover", "sphere", np.array(position), np.full(3, 0.1), velocity=np.array(velocity)), begins, ends
    )


def test_the_score_tells_moving_into_an_obstacle_from_being_run_into():
    times, start = np.linspace(0, 4, 160), OPEN.scene.start
    still, turning = np.tile(start, (160, 1)), start + np.outer(times, [-0.3, 0, 0, 0, 0, 0])
    assert contacts(gen3_lite(), BALL, times, still) == (False, False)
    assert contacts(gen3_lite(), BALL, times, turning) == (True, True)
    assert contacts(gen3_lite(), replace(OPEN, mover=ball([0.44, 0.19, 0.85], [0, 0, -0.1], 0, 4)), times, still) == (
        True,
        False,
    )


def test_the_benchmark_solves_a_scene_that_is_only_a_cloud(tmp_path, capsys):
    assert (
        main(["bench", "live", "--out", str(tmp_path), "--families", "cloud", "--methods", "ours", "--trials", "1"])
        == 0
    )
    header, _, row = ([cell.strip() for cell in line.split("|")] for line in capsys.readouterr().out.splitlines()[-3:])
    figures = dict(zip(header, row, strict=True))
    assert (figures["Solved"], figures["Moved into"], figures["Trials with learning"]) == ("100.0% of 1", "0", "1")
    assert float(figures["Memory, MB"]) > 200


class TestRunningNodes:
    @pytest.fixture(scope="class")
    @classmethod
    def cell(cls, tmp_path_factory):
        with running_cell(adapter=str(tmp_path_factory.mktemp("adapter"))) as cell:
            cell.metrics, cell.curves = [], []
            for topic, kept in (topics.METRICS, cell.metrics), (topics.LEARNING_CURVE, cell.curves):
                cell.create_subscription(
                    Float64MultiArray, topic, lambda m, kept=kept: kept.append(np.array(m.data)), 100
                )
            yield cell

    @pytest.fixture
    def play(self, cell, policy, tmp_path):
        def play(case):
            cell.place(case)
            cell.metrics.clear()
            return score(case, cell.trial(case), policy, tmp_path / "trial", None, 0, 0)

        return play

    def test_it_waits_for_a_blocked_goal_and_makes_way_for_an_oncoming_obstacle(self, play):
        goal = [0.44, 0.19, 0.68]
        case = Case(OPEN.document | {"goal": goal}, ball(goal, [0, 0, -0.05], 0.5, 6.5))
        trial = play(case)
        said = " | ".join(words for _, words in trial.said)
        assert trial.solved, said
        assert "is inside 'mover'" in said and "stepping aside" in said
        times = np.linspace(0, 6.5, 50)
        assert contacts(gen3_lite(), case, times, np.tile(case.scene.start, (50, 1)))[0], (
            "an arm that stood still would be hit"
        )

    def test_a_late_obstacle_is_learned_once_and_a_cost_weight_has_it_learned_again(self, cell, play):
        first = play(replace(BALL, appears=0.2))
        assert first.solved and first.trainings and first.learning_ticks
        cell.call("save")
        assert play(BALL).solved  # that was learned from wherever the arm had stopped, so this may need more
        cell.call("save")
        again = play(replace(BALL, jitter=0.002))
        assert again.solved and not again.trainings
        narrow = np.array(cell.metrics)[:, 1].min()
        tune(cell, {"cost.margin": 0.08, "cost.obstacle": 3.0})
        wide = play(BALL)
        tune(cell, {"cost.margin": CostSettings.margin, "cost.obstacle": CostSettings.obstacle})
        assert wide.trainings and np.array(cell.metrics)[:, 1].min() > narrow + 0.01

    def test_freezing_the_margin_the_authority_and_a_learning_rate_show_at_once(self, cell):
        case = Case(BALL.document | {"goal": [0.15, -0.45, 0.3]})
        tune(cell, {"learner.learn": False, "guard.margin": 0.03})
        cell.place(case)
        cell.metrics.clear()
        record = cell.aim(case.scene.goal)
        expect(cell, lambda: record.said and cell.saying.startswith(("blocked", "arrived")))
        distances, gaps, errors, verdicts = np.transpose(cell.metrics)
        assert verdicts.any() and not record.trainings
        assert gaps.min() > 0.027 and distances[-1] < distances[0] and errors.max() > 0

        tune(cell, {"learner.learn": True, "guard.margin": 0.005})
        cell.place(case)
        cell.aim(case.scene.goal)
        hear(cell, "the adapted policy")
        tune(cell, {"reach.authority": 0.0})
        hear(cell, "the policy alone")
        usual = cell.curves[-1][::2]  # the cost at each update

        tune(cell, {"reach.authority": 1.0, "learner.actor_rate": 0.5, "learner.budget": 10})
        cell.place(case)
        cell.curves.clear()
        cell.aim(case.scene.goal)
        expect(cell, lambda: cell.curves)
        assert cell.curves[0][::2].max() > 2 * usual.max()
