"""``apg_ros.Adapter``, in a user's own loop."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import yaml
from plant import TICK, Plant
from support import POLICY, ROOT, SCENE

from apg_ros import Adapter, InputError

SHELF = yaml.safe_load(SCENE.read_text())
HOME, GOAL = np.array([0, -0.28, 1.309, 0, -1.047, 0]), np.array([0.1, -0.45, 0.3])
ENDED = ("arrived", "blocked", "fault")


def arm_at(pose):
    arm = Plant()
    arm.reset(pose)
    return arm


def drive(adapter, arm, ticks=2000, each=lambda tick: None, until=ENDED):
    """The poses, the commands and each thing that the adapter said."""
    poses, commands, said = [], [], set()
    for tick in range(ticks):
        each(tick)
        poses.append(arm.position)
        commands.append(adapter.step(arm.position, arm.velocity))
        said.add(adapter.reason)
        arm.command(commands[-1])
        arm.advance(TICK)
        if adapter.status in until:
            break
    return np.array(poses), np.array(commands), said


@pytest.fixture
def adapter():
    with Adapter(POLICY, blocking=True) as adapter:
        adapter.set_obstacles([])
        yield adapter


def test_it_learns_the_shelf_ends_on_zeros_and_needs_no_learning_once_saved(judge, tmp_path):
    for learns in True, False:
        with Adapter(POLICY, {"guard.margin": 0.01}, blocking=True, folder=tmp_path) as adapter:
            adapter.set_obstacles(SHELF["obstacles"])
            adapter.set_goal(SHELF["goal"])
            poses, commands, said = drive(adapter, arm_at(SHELF["start"]))
            assert adapter.status == "arrived"
            assert any("learning" in reason for reason in said) == learns
            assert not commands[-1].any()
            assert judge.Judge(SHELF)(TICK * np.arange(len(poses)), poses).solved
            adapter.save()


def test_the_example_runs_and_is_the_one_in_the_manual():
    example = ROOT / "examples/own_loop.py"
    assert subprocess.check_output([sys.executable, example], text=True) == "arrived: at the goal\n"
    assert example.read_text().partition("\nwith ")[2] in (ROOT / "docs/python.md").read_text()


@pytest.mark.realtime
def test_in_real_time_a_plain_script_learns_in_another_process(tmp_path):
    script = (ROOT / "examples/own_loop.py").read_text().replace("Path(__file__).parent", f"Path('{ROOT}/examples')")
    script = script.replace(", blocking=True", "").replace("arm.velocity))", "arm.velocity)); time.sleep(0.024)")
    (tmp_path / "script.py").write_text(f"import sys, time; sys.modules['rclpy'] = None; print('once')\n{script}")
    shutil.copy(ROOT / "examples/toy_arm.py", tmp_path)
    said = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True, timeout=120)
    assert said == "once\narrived: at the goal\n"


def test_importing_the_package_and_asking_for_help_load_nothing_heavy():
    code = "import apg_ros.cli.main, sys; print({'numpy', 'numba', 'torch', 'pydantic'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_new_goal_never_shows_the_last_one_s_arrival_and_a_repeat_changes_nothing(adapter):
    arm = arm_at(HOME)
    for goal in GOAL, (0.4, 0.2, 0.3):
        adapter.set_goal(goal)
        assert adapter.status == "waiting"
        commands = drive(adapter, arm, each=lambda _, goal=goal: adapter.set_goal(goal))[1]
        assert adapter.status == "arrived"
        assert commands[1:-1].any(axis=1).all()


def test_cancel_stops_the_arm_and_the_same_goal_can_be_asked_for_at_once(adapter):
    arm = arm_at(HOME)
    adapter.set_goal(GOAL)
    assert drive(adapter, arm, 20)[1].any()
    adapter.cancel()
    assert not drive(adapter, arm, 5)[1].any()
    adapter.set_goal(GOAL)
    drive(adapter, arm)
    assert adapter.status == "arrived"


@pytest.mark.parametrize(
    ("call", "argument", "message"),
    [
        ("set_goal", [300, 0, 300], "set_goal: position: must be in metres"),
        ("set_goal", [np.nan, 0, 0.3], "must be a list of 3 numbers"),
        ("set_obstacles", [{"shape": "ball", "position": [0, 0, 1]}], r"obstacles\[0\].shape: unknown value 'ball'"),
    ],
)
def test_a_bad_goal_or_obstacle_is_refused_and_stops_the_arm(adapter, call, argument, message):
    arm = arm_at(HOME)
    adapter.set_goal(GOAL)
    drive(adapter, arm, 20)
    with pytest.raises(InputError, match=message):
        getattr(adapter, call)(argument)
    assert not drive(adapter, arm, 20)[1].any()


@pytest.mark.parametrize(
    ("parameters", "message"), [({"guard.margn": 0.01}, "did you mean"), ({"sim.gain": 0.8}, "has no effect")]
)
def test_a_parameter_that_would_do_nothing_is_refused(parameters, message):
    with pytest.raises(InputError, match=message):
        Adapter(POLICY, parameters)


@pytest.mark.parametrize(("position", "words"), [(np.degrees(HOME), "give it in rad"), (HOME[:5], "must be 6 numbers")])
def test_a_joint_state_that_cannot_be_right_is_a_fault_until_it_is_cleared(adapter, position, words):
    arm = arm_at(HOME)
    adapter.set_goal(GOAL)
    assert not adapter.step(position, np.zeros(6)).any()
    assert adapter.status == "fault" and words in adapter.reason
    adapter.set_goal(GOAL)
    assert not drive(adapter, arm, 10, until=())[1].any()
    adapter.clear_fault()
    adapter.set_goal(GOAL)
    drive(adapter, arm)
    assert adapter.status == "arrived"


def test_steps_at_another_rate_are_a_fault(adapter):
    arm = arm_at(HOME)
    adapter.set_goal(GOAL)
    drive(adapter, arm, each=lambda _: arm.advance(TICK))
    assert adapter.status == "fault" and "moves for 50 ms between two steps" in adapter.reason


def test_it_waits_for_an_obstacle_that_heads_for_the_goal_and_goes_on_once_that_has_stopped(adapter):
    def ball(tick):
        if tick <= 24 and tick % 4 == 0:
            position = GOAL + np.array([0, 0, 0.65 - 0.1 * tick * TICK])
            adapter.set_obstacles([{"name": "ball", "shape": "sphere", "position": position, "radius": 0.05}])
        if tick == 24:
            adapter.set_goal(GOAL)

    said = drive(adapter, arm_at(HOME), each=ball, until=["arrived"])[2]
    assert "an obstacle is heading for the goal" in said
    assert adapter.status == "arrived"
