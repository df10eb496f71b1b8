"""Stands in for moveit_py, with the names and keywords of its Jazzy bindings. Its plans are straight lines.

It writes what it was asked into the file MOVEIT_LOG, and fails the first MOVEIT_FAILURES plans.
"""

import ctypes
import json
import os
import sys
from types import SimpleNamespace

import numpy as np

JOINTS = [f"joint_{number}" for number in range(1, 7)]


def create_params_file_from_dict(params, node_name):
    return "model.yaml"


class MoveItPy:
    def __init__(self, node_name, name_space, launch_params_filepaths, provide_planning_service):
        self.plans = 0

    def get_robot_model(self):
        return "model"

    def get_planning_component(self, planning_component_name):
        return PlanningComponent()


class PlanRequestParameters:
    def __init__(self, moveit, namespace):
        self.moveit = moveit


class RobotState:
    def set_joint_group_positions(self, joint_model_group_name, position_values):
        self.pending = np.array(position_values)

    def update(self):
        self.positions = self.pending


class PlanningScene:
    def __init__(self, robot_model):
        self.objects, self.current_state = {}, RobotState()
        self.allowed_collision_matrix = SimpleNamespace(set_entry=lambda name1, name2, allowed: None)

    def apply_collision_object(self, collision_object_msg):
        thing = collision_object_msg
        self.objects[thing.header.frame_id] = [
            [shape.type, shape.dimensions, [pose.position.x, pose.position.y, pose.position.z]]
            for shape, pose in zip(thing.primitives, thing.primitive_poses, strict=True)
        ]

    def process_attached_collision_object(self, object):
        self.apply_collision_object(object.object)


class PlanningComponent:
    def set_start_state(self, configuration_name=None, robot_state=None):
        self.start = robot_state.positions

    def set_goal_state(self, configuration_name=None, robot_state=None):
        self.goal = robot_state.positions

    def plan(self, single_plan_parameters=None, multi_plan_parameters=None, planning_scene=None):
        moveit = single_plan_parameters.moveit
        moveit.plans += 1
        with open(os.environ["MOVEIT_LOG"], "a") as log:
            print(json.dumps({"process": os.getpid(), **planning_scene.objects}), file=log)
        ctypes.PyDLL(None).usleep(600_000)  # holds the GIL, as the real one does
        if moveit.plans <= int(os.environ.get("MOVEIT_FAILURES", 0)):
            return None
        points = [SimpleNamespace(positions=pose[::-1].tolist()) for pose in np.linspace(self.start, self.goal, 5)]
        message = SimpleNamespace(joint_trajectory=SimpleNamespace(joint_names=JOINTS[::-1], points=points))
        return SimpleNamespace(trajectory=SimpleNamespace(get_robot_trajectory_msg=lambda: message))


for name in "core", "core.planning_scene", "planning", "utils":
    sys.modules[f"moveit.{name}"] = sys.modules[__name__]
