"""What can be checked of the launch files without ``ros2 launch``: their arguments, and the nodes that they list."""

import runpy
import signal
import subprocess
import sys
import time
import xml.etree.ElementTree as ET
from importlib.util import find_spec

import numpy as np
import pytest
import yaml
from plant import TICK, Plant
from support import POLICY, ROOT, SCENE, SHARED, require

from apg_ros.arm.description import ARM_MESHES, GRIPPER_MESHES, robot_description
from apg_ros.arm.robot import BASE_FRAME, gen3_lite
from apg_ros.backends import simulators
from apg_ros.cli.main import main
from apg_ros.errors import InputError
from apg_ros.ros.system import NodeSpec, running

SIM, CONTROL, REAL = "gen3_lite_sim.launch.py", "ros2_control.launch.py", "gen3_lite_real.launch.py"
NEEDED = {"policy": str(POLICY), "robot_ip": "127.0.0.1"}


@pytest.fixture
def desktop(tmp_path, monkeypatch):
    """A machine with no screen and an empty ROS workspace. Calling it with names installs those packages."""
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    monkeypatch.setattr(simulators, "GAZEBO_MODULES", ())

    def install(*packages):
        for package in packages:
            (tmp_path / "share" / package).mkdir(parents=True)

    return install


def arguments(file):
    return {argument.name: argument for argument in runpy.run_path(ROOT / "launch" / file)["ARGUMENTS"]}


def launched(file, **given):
    defaults = {name: NEEDED[name] if each.default is None else each.default for name, each in arguments(file).items()}
    return {node.name: node for node in runpy.run_path(ROOT / "launch" / file)["nodes"](defaults | given)}


@pytest.mark.parametrize("file", sorted(path.name for path in ROOT.glob("launch/*.py")))
def test_arguments_are_described_and_the_system_s_python_is_enough(file, desktop):
    for argument in arguments(file).values():
        assert argument.description.endswith(".")
        assert argument.choices is None or argument.default in argument.choices
    assert all(find_spec(f"apg_ros.nodes.{name}") for name in launched(file, scene=str(SCENE)))
    script = f"""
import runpy, sys
sys.modules.update(dict.fromkeys(["mujoco", "numba", "onnxruntime", "safetensors", "torch"]))
file = runpy.run_path("launch/{file}")
file["nodes"]({{each.name: each.default for each in file["ARGUMENTS"]}} | {NEEDED | {"scene": str(SCENE)}})
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


@pytest.mark.parametrize("file", [REAL, CONTROL])
def test_a_launch_that_can_drive_a_real_arm_starts_slow_and_cannot_be_sped_up(probe, file, tmp_path):
    (tmp_path / "params.yaml").write_text("apg_adapter: {ros__parameters: {reach: {speed_scale: 0.1}, enabled: true}}")
    adapter = launched(file, camera="depth", camera_link="tool_frame", camera_pose="[0, 0.05, 0, 0, 0, 0]")
    with running([adapter["apg_adapter"]], probe.namespace, str(tmp_path / "params.yaml")):
        names = "reach.speed_scale", "guard.tool_speed", "enabled", "camera.frame", "camera.pose"
        assert probe.get("apg_adapter", *names) == [0.1, 0.2, False, "depth", [0, 0.05, 0, 0, 0, 0]]
        for name, looser in ("reach.speed_scale", 0.3), ("guard.tool_speed", 2), ("guard.reaction", 0.025):
            assert "launch again" in probe.set("apg_adapter", name, looser).reason
        assert not probe.set("apg_adapter", "fixed_limits", False).successful
        for speed in 0.1, 0.2:
            assert probe.set("apg_adapter", "guard.tool_speed", speed).successful


@pytest.mark.parametrize("file", [SIM, CONTROL, REAL])
def test_the_viewer_only_commands_the_arm_if_the_launch_says_so(desktop, file):
    assert "apg_viewer" not in launched(file)
    looking = launched(file, viewer="look", viewer_port="8090")["apg_viewer"]
    assert (looking.parameters["control"], looking.parameters["port"], looking.essential) == (False, 8090, False)
    assert launched(file, viewer="control")["apg_viewer"].parameters["control"] is True


def test_a_simulation_keeps_out_of_every_real_arm_s_namespace(desktop):
    for real in arguments(REAL)["namespace"].default, arguments(CONTROL)["namespace"].default:
        with pytest.raises(InputError, match="a real arm may listen"):
            launched(SIM, namespace=real)


def test_without_gazebo_it_says_so_and_how_to_get_it(desktop, capsys, tmp_path):
    assert launched(SIM)["sim_arm"].parameters["simulator"] == "mujoco"
    assert "Simulating with mujoco. Gazebo's" in capsys.readouterr().out
    with pytest.raises(InputError, match="make setup-gazebo"):
        launched(SIM, sim="gazebo")
    assert main(["run", str(SCENE), "--policy", str(POLICY), "--out", str(tmp_path), "--arm", "gazebo"]) == 2
    assert "make setup-gazebo" in capsys.readouterr().err


def test_the_scene_s_goal_orientation_reaches_the_adapter(desktop, tmp_path):
    (tmp_path / "scene.yaml").write_text(SCENE.read_text() + "goal_orientation: [0, 0, 1.01, 0]\n")
    adapter = launched(SIM, scene=str(tmp_path / "scene.yaml"))["apg_adapter"]
    assert adapter.parameters["reach.goal_orientation"] == [0, 0, 1, 0]


def test_windows_open_where_they_can_and_are_never_essential(desktop, monkeypatch):
    for window, lack in ("rviz", "install the ROS package rviz2"), ("gui", "MuJoCo has no window"):
        with pytest.raises(InputError, match=lack):
            launched(SIM, **{window: "true"})
    desktop("rviz2", "robot_state_publisher")
    assert "rviz2" not in launched(SIM)
    monkeypatch.setenv("DISPLAY", ":9")
    assert [name for name, node in launched(SIM).items() if not node.essential] == ["robot_state_publisher", "rviz2"]
    assert "rviz2" not in launched(SIM, rviz="false")


def test_the_shipped_configurations_use_the_nodes_names():
    require(find_spec("rclpy"), "rclpy; run 'make setup'")
    from apg_ros.ros import topics

    view = yaml.safe_load((ROOT / "config/apg.rviz").read_text())["Visualization Manager"]
    assert view["Global Options"]["Fixed Frame"] == BASE_FRAME
    shown = [each["Topic"]["Value"] for each in view["Displays"] + view["Tools"] if "Topic" in each]
    assert shown == [topics.OBEYED, topics.PATHS, topics.GOAL]
    for file in "velocity_controller.yaml", "velocity_controller_lyrical.yaml":
        controllers = yaml.safe_load((ROOT / "config" / file).read_text())
        assert controllers[topics.COMMANDS.split("/")[0]]["ros__parameters"]["joints"] == list(gen3_lite().joints)
    assert arguments(CONTROL)["commands"].default == topics.COMMANDS


def test_kinova_s_meshes_are_worn_when_installed_and_fit_the_collision_spheres(desktop, tmp_path):
    meshes = SHARED / "gen3_lite/meshes"
    require(meshes.exists(), "Kinova's meshes, in ../shared")
    assert "<mesh" not in robot_description(gen3_lite())
    for folder in ARM_MESHES, GRIPPER_MESHES:
        place = tmp_path / "share/kortex_description" / folder
        place.parent.mkdir(parents=True)
        place.symlink_to(meshes)
    urdf, triangle = ET.fromstring(robot_description(gen3_lite())), np.dtype("3<f4, (3, 3)<f4, <u2")
    assert len(urdf.findall("link/visual")) == 11
    robot = gen3_lite()
    fingers = [(finger.link, finger.spheres) for finger in robot.fingers]
    for link, spheres in *zip(robot.links, robot.link_spheres, strict=True), *fingers:
        (mesh,) = urdf.findall(f"link[@name='{link}']/visual/geometry/mesh")
        corners = np.fromfile(mesh.get("filename").removeprefix("file://"), triangle, offset=84)["f1"][::10, 0]
        outside = np.linalg.norm(corners[:, None] - spheres[:, :3], axis=2) - spheres[:, 3]
        assert outside.min(axis=1).max() < 0.002, link


def test_the_watchdog_stops_a_controller_s_arm_when_the_adapter_hangs_and_it_outlives_the_adapter(probe):
    from sensor_msgs.msg import JointState
    from std_msgs.msg import Float64MultiArray

    nodes = launched(CONTROL, commands="theirs")
    assert list(nodes) == ["apg_adapter", "koopman_model", "command_watchdog"]
    arm, states = Plant(), probe.node.create_publisher(JointState, "joint_states", 1)
    arm.reset(yaml.safe_load(SCENE.read_text())["start"])

    def control():  # as ros2_control does: the last command holds for ever
        if command := probe.last("theirs"):
            arm.command(command.data)
        arm.advance(TICK)
        states.publish(JointState(name=gen3_lite().joints, position=arm.position, velocity=arm.velocity))

    probe.record(Float64MultiArray, "theirs")
    probe.node.create_timer(TICK, control)
    scene = NodeSpec("scene_publisher", {"scene": str(SCENE), "send_goal": False})
    with running([nodes["apg_adapter"], nodes["command_watchdog"], scene], probe.namespace) as processes:
        probe.meet(*processes)
        probe.wait_for(lambda: probe.says("not enabled") and probe.says("watching", "command_watchdog"))
        assert probe.set("apg_adapter", "enabled", True).successful
        assert probe.call("scene_publisher/send_goal").success
        probe.wait_for(lambda: np.abs(arm.last).max() > 0.2, 120)
        processes["apg_adapter"].send_signal(signal.SIGSTOP)
        try:
            probe.wait_for(lambda: not arm.last.any(), 5)
            probe.wait_for(lambda: probe.says("stopped the arm", "command_watchdog"), 5)
        finally:
            processes["apg_adapter"].kill()
        heard = len(probe.heard["theirs"])
        probe.wait_for(lambda: len(probe.heard["theirs"]) > heard + 3, 5)
    assert not arm.last.any()


def test_the_watchdog_is_silent_while_commands_flow_and_says_zeros_last(probe):
    from std_msgs.msg import Float64MultiArray

    commands, turn = probe.node.create_publisher(Float64MultiArray, "joint_velocity_controller/commands", 1), [0.1] * 6
    probe.node.create_timer(0.01, lambda: commands.publish(Float64MultiArray(data=turn)))
    with running([NodeSpec("command_watchdog")], probe.namespace):
        probe.wait_for(lambda: probe.diagnostics("command_watchdog"))
        # A busy machine may stall this test's own commands, so one undisturbed stretch is enough.
        probe.wait_for(lambda: len(last := probe.commands()[1][-50:]) == 50 and last.all())
        ended = time.monotonic()
    probe.wait_for(lambda: not probe.commands(ended)[1].all(), 5)
