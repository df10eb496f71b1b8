"""``reach``, ``grasp``, ``place`` and their outcomes, on ``Adapter`` and the embedded simulator."""

import subprocess
import sys

import numpy as np
import pytest
import yaml
from support import JOB, POLICY, ROOT

from apg_ros import Adapter, InputError
from apg_ros.arm.robot import TICK
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.files.scene import load_scene
from apg_ros.settings import SimSettings

CUP = yaml.safe_load(JOB.read_text())
GRASP, PLACE, HOME = CUP["steps"]
AT_THE_CUP = GRASP["goal"], GRASP["goal_orientation"]


class Cell:
    def __init__(self, adapter):
        scene = load_scene(JOB)
        self.adapter = adapter
        self.arm = MujocoArm(scene.obstacles, SimSettings())
        self.arm.reset(scene.start)
        self.contacts = set()
        self.reports_gripper = self.passes_commands = True
        adapter.set_obstacles(CUP["obstacles"])

    def tick(self):
        reading = self.arm.read()
        self.contacts.update(reading.contacts)
        closure = reading.closure if self.reports_gripper else None
        self.arm.command(self.adapter.step(reading.position, reading.velocity, closure))
        if self.adapter.gripper_command is not None and self.passes_commands:
            self.arm.grip(self.adapter.gripper_command)
        self.arm.advance(TICK)

    def finish(self, job, ticks=4000):
        for _ in range(ticks):
            if job.done():
                return job.result()
            assert self.adapter.status != "arrived"
            self.tick()
        return None

    @property
    def cup(self):
        return self.arm.gripper.obstacles[0].position


@pytest.fixture
def table():
    with Adapter(POLICY, blocking=True) as adapter:
        cell = Cell(adapter)
        yield cell
        assert not cell.contacts


def test_an_object_is_moved_twice_though_its_report_never_changes(table):
    adapter, shelf = table.adapter, np.array([0.355, 0.355, 0.21])
    assert table.finish(adapter.grasp(*AT_THE_CUP))
    assert table.finish(adapter.place([0.355, 0.355, 0.23], on="shelf")).reason == "the object is set down"
    assert table.cup == pytest.approx([0.355, 0.355, 0.181], abs=0.001)
    assert table.finish(adapter.reach(joints=HOME["joints"]))
    assert table.finish(adapter.grasp(shelf, PLACE["goal_orientation"], "cup"))
    assert table.finish(adapter.place([0.35, -0.3, 0.09]))
    assert table.cup == pytest.approx([0.35, -0.3, 0.061], abs=0.001)
    assert "is inside 'cup'" in table.finish(adapter.reach([0.35, -0.3, 0.06])).reason


def test_each_goal_has_an_outcome_of_its_own(table):
    adapter = table.adapter
    first = adapter.reach([0.3, -0.2, 0.4])
    assert table.finish(first, 30) is None
    second = adapter.reach([0.3, 0.2, 0.5])
    assert first.result().cause == "replaced"
    assert table.finish(second).cause == "done"
    again = adapter.reach([0.3, 0.2, 0.5])
    assert not again.done() and table.finish(again)
    assert table.finish(adapter.reach([2, 0, 0.5])).cause == "refused"
    assert table.finish(adapter.place([0.3, 0.2, 0.1])).cause == "invalid"
    cancelled = adapter.reach(joints=HOME["joints"])
    adapter.cancel()
    assert not cancelled.result() and cancelled.result().cause == "cancelled"
    with pytest.raises(InputError, match="must have either"):
        adapter.reach()
    faulted = adapter.reach(joints=HOME["joints"])
    adapter.step(np.full(6, np.nan), np.zeros(6))
    assert faulted.result().cause == adapter.reach([0.3, 0, 0.4]).result().cause == "fault"


def test_a_grasp_needs_a_gripper_that_is_heard_and_obeys(table):
    table.reports_gripper = False
    assert "no word of a gripper" in table.finish(table.adapter.grasp(*AT_THE_CUP), 3).reason
    table.reports_gripper, table.passes_commands = True, False
    outcome = table.finish(table.adapter.grasp(*AT_THE_CUP))
    assert outcome.cause == "gripper" and "does not respond" in outcome.reason
    assert table.finish(table.adapter.place([0.35, -0.3, 0.09])).cause == "invalid"


def test_after_a_grasp_at_nothing_the_next_one_opens_the_gripper(table):
    assert table.finish(table.adapter.grasp([0.3, -0.42, 0.22], AT_THE_CUP[1])).cause == "nothing_grasped"
    assert table.finish(table.adapter.grasp(*AT_THE_CUP, "cup"))


def test_a_grasp_that_is_cancelled_as_the_fingers_close_is_still_known_of(table):
    table.adapter.grasp(*AT_THE_CUP)
    while table.arm.gripper.closure < 0.1:
        table.tick()
    table.adapter.cancel()
    assert table.finish(table.adapter.place([0.35, -0.3, 0.09]))


def test_an_object_that_slips_out_stops_the_job(table):
    assert table.finish(table.adapter.grasp(*AT_THE_CUP))
    placing = table.adapter.place(PLACE["goal"], on="shelf")
    table.finish(placing, 30)
    table.arm.gripper.target = 0.0
    assert table.finish(placing, 10).cause == "dropped"
    assert "is inside 'cup'" in table.finish(table.adapter.reach([0.3, -0.42, 0.005])).reason


def test_an_object_is_not_let_go_over_a_support_that_has_gone_meanwhile(table):
    assert table.finish(table.adapter.grasp(*AT_THE_CUP))
    placing = table.adapter.place(PLACE["goal"], on="shelf")
    table.finish(placing, 200)
    table.adapter.set_obstacles([each for each in CUP["obstacles"] if each["name"] != "shelf"])
    assert table.finish(placing).reason == "'shelf' is no longer among the obstacles"
    assert table.arm.gripper.carried == 0


def test_a_pause_in_the_reports_of_the_closing_fingers_loses_no_grasp(table):
    grasping = table.adapter.grasp(*AT_THE_CUP)
    while table.arm.gripper.closure < 0.1:
        table.tick()
    table.reports_gripper = False
    assert table.finish(grasping, 20) is None
    table.reports_gripper = True
    assert table.finish(grasping)


def test_the_fingers_do_not_close_into_a_neighbour(table):
    pencil = {"name": "pencil", "shape": "cylinder", "position": [0.3, -0.42, 0.1], "radius": 0.004, "height": 0.2}
    pencil["position"][:2] = (np.array([0.3, -0.42]) + 0.032 * np.array([0.817, 0.577])).tolist()
    table.adapter.set_obstacles([*CUP["obstacles"], pencil])
    outcome = table.finish(table.adapter.grasp(*AT_THE_CUP, "cup"))
    assert outcome.cause == "refused" and "into 'pencil' as they close" in outcome.reason
    assert table.arm.gripper.closure == 0


def test_the_example_runs():
    done = subprocess.run([sys.executable, ROOT / "examples/pick_and_place.py"], capture_output=True, text=True)
    assert done.stdout == "done: at the goal\n", done.stderr
