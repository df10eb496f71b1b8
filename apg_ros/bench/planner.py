"""A motion planner in place of the policy: roboplan's inverse kinematics, RRT-Connect, shortcuts and TOPP-RA.

Its plan is followed exactly, with no delay and no guard. Loading the scene is not counted in its time.
"""

import time
import xml.etree.ElementTree as ET
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import trimesh
import yaml
from roboplan import core, rrt, simple_ik, toppra

from apg_ros.arm.geometry import clearance
from apg_ros.arm.robot import BASE_FRAME, RATE, TICK, TOOL_FRAME, Robot
from apg_ros.arm.rotations import pose_matrix
from apg_ros.arm.speed_profile import least_times
from apg_ros.arm.world import fixtures
from apg_ros.bench.hulls import hull_points
from apg_ros.files.motion import Motion
from apg_ros.reach.situation import Situation
from apg_ros.tasks.task import PoseTask

GROUP = "arm"
AT_REST = round(RATE)  # ticks that are recorded after the plan's end


@dataclass(frozen=True)
class Tuning:
    """Chosen as docs/benchmark.md says."""

    padding: float = 0.001  # m round each obstacle; the hulls stand out from the arm by about 3 mm more
    postures: int = 8  # calls of the inverse kinematics, of whose answers the soonest reached is tried first
    step: float = 1.0  # rad: the longest edge
    resolution: float = 0.06  # rad between two poses that are checked
    shortcuts: int = 30
    spline: str = "Adaptive"
    patience: float = 1.0  # s for one posture
    attempts: int = 4


class Planner:
    def __init__(self, situation: Situation, tuning: Tuning, seed: int) -> None:
        self._situation = situation
        self._tuning = tuning
        self._random = np.random.default_rng(seed)
        self._names = list(situation.robot.joints)
        self._scene = scene = _scene(situation, tuning.padding)
        self._ik = simple_ik.SimpleIk(scene, simple_ik.SimpleIkOptions(GROUP, max_restarts=0, step_size=0.5))
        options = rrt.RRTOptions(
            GROUP, 100_000, tuning.step, tuning.resolution, max_planning_time=tuning.patience, rrt_connect=True
        )
        self._rrt = rrt.RRT(scene, options)
        self._rrt.setRngSeed(seed)
        self._shortcutter = core.PathShortcutter(
            scene, core.PathShortcuttingOptions(GROUP, tuning.resolution, tuning.shortcuts, seed)
        )
        self._toppra = toppra.PathParameterizerTOPPRA(scene, GROUP)

    def reach(self, start: np.ndarray) -> tuple[Motion, float]:
        """One motion from ``start``, of standing still if no plan is found, and the time that planning took, s."""
        situation = self._situation
        given = [] if isinstance(situation.task, PoseTask) else self._postures_for_free()
        began = time.perf_counter()
        poses = self._plan(start, given)
        spent = time.perf_counter() - began
        motion = Motion()
        poses = np.pad(poses, [(0, AT_REST), (0, 0)], "edge")
        for tick, (pose, velocity) in enumerate(zip(poses, np.gradient(poses, TICK, axis=0), strict=True)):
            motion.add(tick * TICK, pose, velocity)
        return motion, spent

    def _plan(self, start: np.ndarray, given: list[np.ndarray]) -> np.ndarray:
        """A pose for each tick."""
        tuning = self._tuning
        limits = self._situation.world.limits
        self._scene.setJointPositions(start)
        timing = toppra.TOPPRAOptions(
            TICK, toppra.SplineFittingMode[tuning.spline], max_adaptive_step_size=tuning.resolution
        )
        ends = list(given)
        for _ in range(tuning.attempts):
            ends += [] if given else self._postures(start)
            if not ends:
                break
            end = ends.pop(int(least_times(limits, np.array(ends) - start).argmin()))
            try:
                path = self._rrt.plan(self._configuration(start), self._configuration(end))
                return np.array(self._toppra.generate(self._shortcutter.shortcut(path), timing).positions)
            except RuntimeError:  # it found no way in time
                continue
        return start[None]

    def _postures(self, start: np.ndarray) -> list[np.ndarray]:
        """From the start and from random guesses, for as long as it takes to find one."""
        task = self._situation.task
        assert isinstance(task, PoseTask)
        limit = self._situation.robot.position_limit
        goal = core.CartesianConfiguration(BASE_FRAME, TOOL_FRAME, pose_matrix(task.position, task.rotation))
        found: list[np.ndarray] = []
        for number in range(500):
            if found and number >= self._tuning.postures:
                break
            solution = core.JointConfiguration()
            guess = self._random.uniform(-limit, limit) if number else start
            if self._ik.solveIk(goal, self._configuration(guess), solution):
                found.append(np.array(solution.positions))
        return found

    def _postures_for_free(self) -> list[np.ndarray]:
        """roboplan's inverse kinematics needs an orientation, so for a point it is given hundreds of postures."""
        situation = self._situation
        poses = situation.task.end_poses(situation.world, 0.0, self._random)
        return list(poses[clearance(situation.world, poses, 0.1)[0] > self._tuning.padding])

    def _configuration(self, pose: np.ndarray) -> core.JointConfiguration:
        return core.JointConfiguration(self._names, pose)


def _scene(situation: Situation, padding: float) -> core.Scene:
    robot = situation.robot
    with TemporaryDirectory() as folder:
        scene = core.Scene("cell", core.loadUrdfSceneDescriptionFromXml(_with_hulls(robot, Path(folder))))
        _, speeds, accelerations = situation.world.limits.tolist()
        limits = {
            joint: {"max_velocity": [speed], "max_acceleration": [acceleration]}
            for joint, speed, acceleration in zip(robot.joints, speeds, accelerations, strict=True)
        }
        file = Path(folder, "limits.yaml")
        file.write_text(yaml.safe_dump({"joint_limits": limits}))
        scene.importJointLimitsFromConfig(core.loadJointLimitsConfig(file))
    scene.addGroup(GROUP, list(robot.joints))
    never = set(combinations(range(len(robot.links)), 2)) - set(robot.self_collision_pairs)
    obstacles = [fixtures(situation.settings.cell)[0], *situation.obstacles]
    names = [f"obstacle {number}" for number in range(len(obstacles))]
    exempt = [(robot.links[one], robot.links[other]) for one, other in never] + list(combinations(names, 2))
    for number, (name, obstacle) in enumerate(zip(names, obstacles, strict=True)):
        size = obstacle.size + 2 * padding
        place = pose_matrix(obstacle.position, obstacle.rotation), np.ones(4)
        if obstacle.shape == "box":
            scene.addBoxGeometry(name, "universe", core.Box(*size), *place)
        elif obstacle.shape == "sphere":
            scene.addSphereGeometry(name, "universe", core.Sphere(size[0] / 2), *place)
        else:
            scene.addCylinderGeometry(name, "universe", core.Cylinder(size[0] / 2, size[2]), *place)
        exempt += [(name, link) for link in robot.links[: 1 if number else robot.links_on_table]]
    scene.setCollisions(exempt, False)
    return scene


def _with_hulls(robot: Robot, folder: Path) -> str:
    """The robot's URDF, with convex meshes, which are written to ``folder``, in place of its spheres."""
    urdf = ET.fromstring(robot.description)
    hulls = dict(zip(robot.links, hull_points(robot), strict=True))
    for link in urdf.findall("link"):
        for shape in link.findall("collision") + link.findall("visual"):
            link.remove(shape)
        checking = ET.SubElement(link, "collision_checking")
        for number, points in enumerate(hulls.get(link.attrib["name"], [])):
            name = f"{link.attrib['name']}_{number}"
            trimesh.convex.convex_hull(points).export(folder / f"{name}.stl")
            geometry = ET.SubElement(ET.SubElement(link, "collision", name=name), "geometry")
            ET.SubElement(geometry, "mesh", filename=f"file://{folder / name}.stl")
            ET.SubElement(checking, "convex", name=name)
    return ET.tostring(urdf, encoding="unicode")
