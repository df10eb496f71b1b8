"""The cell in 3D, as the live view and the reports' replay both draw it. All is in ``base_link``, m."""

from collections.abc import Sequence

import numpy as np
import viser

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.packed import alike
from apg_ros.arm.robot import Robot
from apg_ros.viewer.figure import Figure
from apg_ros.viewer.meshes import merged, obstacle_mesh
from apg_ros.viewer.nearest import Surroundings
from apg_ros.viewer.palette import BROWN, GREEN, ORANGE, PURPLE, TEAL, rgb
from apg_ros.viewer.system import Goal

CAMERA_POSITION = -0.5, -1.35, 0.95  # beside the base and a little behind it, as the arm faces along x
CAMERA_TARGET = 0.23, -0.06, 0.24
FIELD_OF_VIEW = 0.72  # rad, from top to bottom
GOAL_RADIUS = 0.015
OBSTACLE_OPACITY = 0.6  # so that the gripper shows inside a shelf


class Stage:
    """Only what has changed is sent again."""

    def __init__(
        self,
        scene: viser.SceneApi,
        camera: viser.InitialCameraConfig,
        robot: Robot,
        field_of_view: float = FIELD_OF_VIEW,
    ) -> None:
        camera.position = CAMERA_POSITION
        camera.look_at = CAMERA_TARGET
        camera.fov = field_of_view
        # viser's own lighting, with its shadows, is too slow on a computer with no graphics card.
        scene.configure_environment_map(None)
        scene.configure_default_lights(enabled=False, cast_shadow=False)
        scene.add_light_ambient("/lights/ambient", intensity=1.1)
        scene.add_light_directional("/lights/key", intensity=2.2, position=(-1.0, -0.6, 2.0))
        scene.add_light_directional("/lights/fill", intensity=0.7, position=(1.5, -1.0, 0.3))
        self.scene = scene
        self.arm = Figure(scene, "/arm", robot)
        self.table = scene.add_grid(
            "/table",
            width=2.0,
            height=2.0,
            cell_size=0.1,
            cell_color=(214, 218, 224),
            section_size=0.5,
            section_color=(178, 184, 194),
            plane_color=(238, 241, 245),
            plane_opacity=1.0,
            shadow_opacity=0.0,
        )
        self._goal = scene.add_icosphere("/goal", GOAL_RADIUS, rgb(GREEN), visible=False)
        self._goal_axes = scene.add_frame("/goal/axes", axes_length=0.06, axes_radius=0.002, visible=False)
        self._gap = scene.add_line_segments(
            "/gap", np.zeros((1, 2, 3)), rgb(ORANGE), thickness=5, thickness_units="screen", visible=False
        )
        self._groups: dict[str, tuple[Sequence[Obstacle], viser.MeshHandle]] = {}
        self._points: dict[str, np.ndarray] = {}  # as last drawn, of each path and of the cloud

    def show_goal(self, goal: Goal | None) -> None:
        self._goal.visible = goal is not None
        if goal:
            self._goal.position = goal.position
            self._goal_axes.visible = goal.orientation is not None
            if goal.orientation is not None:
                self._goal_axes.wxyz = goal.orientation

    def show_obstacles(self, surroundings: Surroundings) -> None:
        """All of one colour make one mesh, since there may be thousands."""
        standing = [each for each in surroundings.obstacles if not each.held]
        self._show_group("/obstacles", [each for each in standing if not each.seen], BROWN, OBSTACLE_OPACITY)
        self._show_group("/seen", [each for each in standing if each.seen], TEAL, OBSTACLE_OPACITY / 2)
        self._show_group(f"{self.arm.tool.name}/held", surroundings.held, PURPLE, None)

    def show_gap(self, ends: np.ndarray | None) -> None:
        self._gap.visible = ends is not None
        if ends is not None:
            self._gap.points = ends[None].round(4)

    def show_path(self, name: str, points: np.ndarray, colour: str) -> None:
        if self._is_new(name, points):
            segments = np.stack([points[:-1], points[1:]], axis=1)
            self.scene.add_line_segments(
                f"/paths/{name}", segments, rgb(colour), thickness=3, thickness_units="screen", visible=len(points) > 1
            )

    def show_cloud(self, points: np.ndarray) -> None:
        if self._is_new("cloud", points):
            self.scene.add_point_cloud("/cloud", points, rgb(TEAL), point_size=0.005, point_shape="circle")

    def _is_new(self, name: str, points: np.ndarray) -> bool:
        new = self._points.get(name) is not points
        self._points[name] = points
        return new

    def _show_group(self, name: str, obstacles: Sequence[Obstacle], colour: str, opacity: float | None) -> None:
        if name in self._groups and not alike(self._groups[name][0], obstacles, 0.0):
            self._groups.pop(name)[1].remove()
        if obstacles and name not in self._groups:
            vertices, faces = merged(map(obstacle_mesh, obstacles))
            mesh = self.scene.add_mesh_simple(name, vertices, faces, color=rgb(colour), opacity=opacity)
            self._groups[name] = obstacles, mesh
