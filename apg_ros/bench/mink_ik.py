"""mink's differential inverse kinematics in place of the policy, with its own collision avoidance and no guard."""

import time
from dataclasses import dataclass

import mink
import mujoco
import numpy as np

from apg_ros.arm.robot import RATE, TICK, Robot
from apg_ros.backends.interface import SimulatedArm
from apg_ros.backends.mujoco_model import add_obstacle, add_table, build_model
from apg_ros.bench.hulls import hull_points
from apg_ros.dynamics.macro_step import state_parts
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.dynamics.response import advance, anticipate, at_rest
from apg_ros.files.motion import Motion
from apg_ros.reach.situation import Situation
from apg_ros.runtime.request import LONGEST_MOTION

HULL_CORNERS = 48
AT_REST = round(RATE)  # ticks without motion that end a reach


@dataclass(frozen=True)
class Tuning:
    """The best of those in docs/benchmark.md."""

    pull: float = 3.0  # 1/s: the tool's speed per metre from the goal
    approach: float = 0.5  # 1/s: the fastest that a gap may close, per metre beyond the least
    least_gap: float = 0.005  # m
    lookout: float = 0.2  # m
    damping: float = 0.05  # m/rad, on a joint that accelerates at 1 rad/s²; slower joints get more


class _AccelerationLimit(mink.Limit):
    """mink has none of its own."""

    def __init__(self, robot: Robot) -> None:
        self.last = np.zeros(robot.joint_count)  # rad/s
        self._rows = np.vstack([np.eye(robot.joint_count), -np.eye(robot.joint_count)])
        self._most = robot.acceleration_limit * TICK

    def compute_qp_inequalities(self, configuration: mink.Configuration, dt: float) -> mink.Constraint:
        return mink.Constraint(self._rows, dt * np.concatenate([self._most + self.last, self._most - self.last]))


def reach_by_mink(
    tuning: Tuning, ticks: list[float], arm: SimulatedArm, situation: Situation, start: np.ndarray
) -> Motion:
    """One motion from ``start``. mink is given the pose that its command will meet on the nominal arm."""
    robot = situation.robot
    model, pairs = hull_model(situation)
    configuration = mink.Configuration(model)
    acceleration = _AccelerationLimit(robot)
    goal = mink.FrameTask("tool_frame", "site", position_cost=1.0, orientation_cost=0.0, gain=tuning.pull * TICK)
    goal.set_target(mink.SE3.from_translation(situation.goal.position))
    tasks = [goal, mink.DampingTask(model, tuning.damping / np.minimum(robot.acceleration_limit, 1))]
    limits = [
        mink.ConfigurationLimit(model, gain=tuning.approach * TICK, min_distance_from_limits=0.1),
        mink.VelocityLimit(model, dict(zip(robot.joints, robot.speed_limit, strict=True))),
        mink.CollisionAvoidanceLimit(model, pairs, tuning.approach * TICK, tuning.least_gap, tuning.lookout),
        acceleration,
    ]
    arm.reset(start)
    response = response_of(nominal_fit(robot))
    state = at_rest(start[None])
    motion = Motion()
    resting = 0
    while resting < AT_REST and len(motion.times) < LONGEST_MOTION * RATE:
        reading = arm.read()
        state[0, :2] = reading.position, reading.velocity
        ahead = anticipate(response, situation.world.limits, state)
        poses, velocities, _ = state_parts(ahead)
        acceleration.last = velocities[0]
        began = time.perf_counter()
        configuration.update(poses[0])
        try:
            command = mink.solve_ik(configuration, tasks, TICK, "daqp", limits=limits)
        except mink.NoSolutionFound:
            command = np.zeros(robot.joint_count)
        ticks.append(time.perf_counter() - began)
        advance(response, situation.world.limits, state, command[None])
        motion.add(reading.time, reading.position, command)
        motion.contacts.update(reading.contacts)
        resting = resting + 1 if np.abs(reading.velocity).max() < 0.005 else 0
        arm.command(command)
        arm.advance(TICK)
    return motion


def hull_model(situation: Situation) -> tuple[mujoco.MjModel, list[tuple[list[int], list[int]]]]:
    """The scene with a convex hull for each link and finger, and the groups of its geoms that must keep apart."""
    robot = situation.robot
    simulated = build_model(robot, (), situation.settings.cell)
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    add_table(spec.worldbody, situation.settings.cell)
    for index, obstacle in enumerate(situation.obstacles):
        add_obstacle(spec.worldbody, index, obstacle)
    body = spec.worldbody
    for index, (link, parts) in enumerate(zip(robot.links, hull_points(robot), strict=True)):
        body = body.add_body(name=link, pos=simulated.body(link).pos, quat=simulated.body(link).quat)
        if index:
            body.add_joint(name=robot.joints[index - 1], range=robot.position_limit[index - 1] * np.array([-1, 1]))
        for number, points in enumerate(parts):
            mesh = spec.add_mesh(name=f"{link} {number}", uservert=points.ravel(), maxhullvert=HULL_CORNERS)
            body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name)
    body.add_site(name="tool_frame", pos=simulated.body("tool_frame").pos)
    model = spec.compile()
    table, *obstacles = mink.get_body_geom_ids(model, 0)
    links = [mink.get_body_geom_ids(model, model.body(link).id) for link in robot.links]
    pairs = [(link, obstacles) for link in links[1:]]
    pairs += [(link, [table]) for link in links[robot.links_on_table :]]
    pairs += [(links[one], links[other]) for one, other in robot.self_collision_pairs]
    return model, pairs
