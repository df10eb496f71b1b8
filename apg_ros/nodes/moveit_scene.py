"""``moveit_scene``: publishes MoveIt's planning scene as obstacles, and has MoveIt plan the way back to the start.

It asks for the whole scene, again and again, rather than follow the diffs. So MoveIt's own code applies each add,
move and removal, nothing from before the start is missed, and every answer proves that MoveIt still runs.
"""

import sys
import time
from concurrent.futures import BrokenExecutor, Future
from importlib.util import find_spec
from typing import Any

import numpy as np
from std_msgs.msg import Float64MultiArray, String
from visualization_msgs.msg import MarkerArray

from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.world import fixtures
from apg_ros.errors import ApgError
from apg_ros.files.cell.planning_scene import scene_obstacles
from apg_ros.resources import ros_apt_package
from apg_ros.ros import moveit_planner, topics
from apg_ros.ros.frames import Frames
from apg_ros.ros.marker_array import read_markers
from apg_ros.ros.marker_scene import MarkerScene, Report
from apg_ros.ros.moveit_scene import scene_markers
from apg_ros.ros.process import run
from apg_ros.ros.tunable_node import ERROR, OK, TunableNode
from apg_ros.runtime.worker import Worker

NAME = "moveit_scene"  # of the node, of its markers' namespace, and on obstacles_alive
POLL = 0.1  # s between two requests for the scene
FRESH = 0.4  # s for which an answer is vouched for
GIVE_UP = 1.0  # s to wait for one
HEARTBEAT = 0.025  # s


class MoveItSceneNode(TunableNode):
    def __init__(self, name: str) -> None:
        try:
            import tf2_ros
            from moveit_msgs.srv import GetPlanningScene
        except ImportError as error:
            raise ApgError(f"{error}; {_advice('moveit', 'moveit-py')}") from None
        super().__init__(name, ["guard", "cell"])
        service = self.declare("scene_service", "/get_planning_scene", "MoveIt's service that gives its scene.")
        standalone = self.declare("standalone", False, "Whether to keep a planning scene here, with no move_group.")
        self._scenes = self.create_client(GetPlanningScene, "get_planning_scene" if standalone else service)
        self._request = GetPlanningScene.Request()  # for no components, which means all
        self._robot = gen3_lite()
        buffer = tf2_ros.Buffer()
        self._frames = Frames(self._robot, buffer)
        self._frame_listener = tf2_ros.TransformListener(buffer, self)
        self._question: Any = None
        self._asked = self._fresh = -np.inf
        self._shown = MarkerArray()
        self._refusals = list[str]()
        self._obstacles = self.create_publisher(MarkerArray, topics.OBSTACLES, topics.LATCHED)
        self._alive = self.create_publisher(String, topics.OBSTACLES_ALIVE, 1)
        self._worker: Worker | None = None
        if find_spec("moveit"):
            self._offer_plans(standalone)
        elif standalone:
            raise ApgError(f"a standalone scene needs moveit_py; {_advice('moveit-py')}")
        else:
            self.get_logger().warning("moveit_py is not installed, so the arm will go back the way that it came")
        self.every(POLL, self._ask)
        self.every(HEARTBEAT, self._vouch)
        self.every(0.5, self._report)

    def finish(self) -> None:
        if self._worker:
            self._worker.close()

    def _ask(self) -> None:
        if self._question and time.monotonic() - self._asked > GIVE_UP:
            self._scenes.remove_pending_request(self._question)
            self._question = None
        if not self._question and self._scenes.service_is_ready():
            self._asked = time.monotonic()
            self._question = self._scenes.call_async(self._request)
            self._question.add_done_callback(self._on_scene)

    def _on_scene(self, question: Any) -> None:
        if question is not self._question:
            return
        self._catch_up()
        obstacles, self._refusals = scene_obstacles(self._robot, question.result().scene, self._locate)
        if (markers := scene_markers(NAME, obstacles, self._refusals)) != self._shown:
            self._shown = markers
            self._obstacles.publish(markers)
        self._question = None
        self._fresh = self._asked + FRESH

    def _locate(self, frame: str) -> np.ndarray:
        return self._frames.placement(frame, None, "it")

    def _vouch(self) -> None:
        if time.monotonic() < self._fresh:
            self._alive.publish(String(data=NAME))

    def _report(self) -> None:
        if time.monotonic() > self._fresh:
            self.diagnose(ERROR, f"no fresh scene from {self._scenes.srv_name}; is MoveIt running?")
        else:
            self.diagnose(ERROR if self._refusals else OK, "; ".join(self._refusals) or "following the planning scene")

    def _offer_plans(self, standalone: bool) -> None:
        # Beside a move_group, ours keeps to a namespace of its own, lest it publish over the other's scene.
        self._instance = self.get_namespace() if standalone else self.get_fully_qualified_name(), standalone
        self._worker = Worker(moveit_planner.start, self._robot, *self._instance)
        self._markers = MarkerScene(self._frames)
        self._plans = self.create_publisher(Float64MultiArray, topics.PLAN, 1)
        # From every source, since a plan must also clear what MoveIt does not know of.
        topics.listen(self, MarkerArray, topics.OBSTACLES, self._on_markers, raw=True)
        self.create_subscription(Float64MultiArray, topics.PLAN_REQUEST, self._on_request, 1)

    def _on_markers(self, content: bytes, number: int | None, publishers: int) -> None:
        markers, points = read_markers(content)
        self._markers.update([Report(markers, self._catch_up(), number, publishers, points)])

    def _catch_up(self) -> float:
        """Bring the frames to the node's time, and return that, s."""
        now = self.seconds()
        self._frames.advance(now)
        return now

    def _on_request(self, request: Float64MultiArray) -> None:
        assert self._worker
        ends = np.array(request.data)
        settings = self.configuration.settings
        now = self._catch_up()
        self._markers.expire(now)
        obstacles, trouble = self._markers.obstacles(now)
        if ends.size != 2 * self._robot.joint_count or not np.isfinite(ends).all():
            trouble = "a request must be two poses of six finite angles"
        if trouble:
            return self._refuse_plan(trouble)
        obstacles += fixtures(settings.cell)
        try:
            job = self._worker.submit(
                moveit_planner.plan, self._robot, self._instance, ends.reshape(2, -1), obstacles, settings.guard.margin
            )
        except BrokenExecutor:
            return self._refuse_plan("moveit_py has crashed; start this node again")
        return job.add_done_callback(self._on_plan)

    def _on_plan(self, job: Future[np.ndarray]) -> None:
        if job.exception() or not len(job.result()):
            self._refuse_plan(str(job.exception() or "MoveIt found no way"))
        else:
            self._plans.publish(topics.matrix_message(job.result(), "waypoint", "joint"))

    def _refuse_plan(self, reason: str) -> None:
        self.get_logger().warning(f"no plan: {reason}")
        self._plans.publish(Float64MultiArray())


def _advice(*packages: str) -> str:
    return f"run 'sudo apt install {' '.join(map(ros_apt_package, packages))}'"


def main() -> int:
    return run(NAME, MoveItSceneNode)


if __name__ == "__main__":
    sys.exit(main())
