"""All that touches ``moveit_py``. It runs in a worker process: ``plan()`` holds the GIL, and teardown can crash."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import BASE_FRAME, TOOL_FRAME, Robot
from apg_ros.arm.rotations import quaternion_from_rotation
from apg_ros.files.cell.solids import BOX, CYLINDER, SPHERE
from apg_ros.resources import resource

GROUP = "arm"
SRDF = "config/moveit/gen3_lite.srdf"
PARAMETERS = "config/moveit/moveit_py.yaml"
ROOM = 0.03, 0.012, 0.003  # m beyond the guard's margin, tried in turn: the arm cuts a path's corners


@cache
def start(robot: Robot, namespace: str, serve_scene: bool) -> Any:
    """The process's ``MoveItPy``, with the guard's own model of the arm. It is never destroyed."""
    from moveit.planning import MoveItPy
    from moveit.utils import create_params_file_from_dict

    model = {"robot_description": robot.description, "robot_description_semantic": resource(SRDF).read_text()}
    # Files, because config_dict is filed under the bare node name, which does not match in a namespace.
    files = [str(resource(PARAMETERS)), create_params_file_from_dict(model, "/**")]
    return MoveItPy(
        node_name="moveit_py", name_space=namespace, launch_params_filepaths=files, provide_planning_service=serve_scene
    )


def plan(
    robot: Robot, instance: tuple[str, bool], ends: np.ndarray, obstacles: Sequence[Obstacle], margin: float
) -> np.ndarray:
    """Joint waypoints, rad, between two poses and at least ``margin`` m from ``obstacles``; none if it fails.

    ``instance`` holds the other arguments of ``start``.
    """
    from moveit.core.planning_scene import PlanningScene
    from moveit.planning import PlanRequestParameters
    from moveit_msgs.msg import AttachedCollisionObject

    moveit = start(robot, *instance)
    scene = PlanningScene(moveit.get_robot_model())
    arm = moveit.get_planning_component(GROUP)
    scene.allowed_collision_matrix.set_entry(BASE_FRAME, "surroundings", True)  # no motion changes the base's gaps
    if held := [obstacle for obstacle in obstacles if obstacle.held]:
        thing = _collision_object("held", TOOL_FRAME, held, 0.0)
        scene.process_attached_collision_object(
            AttachedCollisionObject(link_name=TOOL_FRAME, object=thing, touch_links=list(robot.links[-3:]))
        )
    state = scene.current_state  # which carries what is held
    # MoveIt refuses a pose past a limit, where a real arm may rest.
    for choose, pose in zip(
        (arm.set_start_state, arm.set_goal_state), ends.clip(-robot.position_limit, robot.position_limit), strict=True
    ):
        state.set_joint_group_positions(GROUP, pose)
        state.update()
        choose(robot_state=state)
    fixed = [obstacle for obstacle in obstacles if not obstacle.held]
    for room in ROOM:
        scene.apply_collision_object(_collision_object("surroundings", BASE_FRAME, fixed, margin + room))
        if result := arm.plan(single_plan_parameters=PlanRequestParameters(moveit, ""), planning_scene=scene):
            path = result.trajectory.get_robot_trajectory_msg().joint_trajectory
            order = [list(path.joint_names).index(joint) for joint in robot.joints]
            return np.array([point.positions for point in path.points])[:, order]
    return np.zeros((0, robot.joint_count))


def _collision_object(name: str, frame: str, obstacles: Sequence[Obstacle], padding: float) -> Any:
    """One object of many primitives. Its operation is ADD, which replaces any object of that name."""
    from moveit_msgs.msg import CollisionObject
    from shape_msgs.msg import SolidPrimitive

    thing = CollisionObject(id=name)
    thing.header.frame_id = frame
    for obstacle in obstacles:
        width, depth, height = (obstacle.size + 2 * padding).tolist()
        kind, dimensions = {
            "box": (BOX, [width, depth, height]),
            "sphere": (SPHERE, [width / 2]),
            "cylinder": (CYLINDER, [height, width / 2]),
        }[obstacle.shape]
        position = Point(**dict(zip("xyz", obstacle.position.tolist(), strict=True)))
        turn = Quaternion(**dict(zip("wxyz", quaternion_from_rotation(obstacle.rotation).tolist(), strict=True)))
        thing.primitives.append(SolidPrimitive(type=kind, dimensions=dimensions))
        thing.primitive_poses.append(Pose(position=position, orientation=turn))
    return thing
