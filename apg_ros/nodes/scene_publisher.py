"""``scene_publisher``: publishes a scene file's obstacles, and its goal or job, latched."""

import sys

from geometry_msgs.msg import PointStamped, Pose, PoseStamped, Quaternion
from rclpy.publisher import Publisher
from std_msgs.msg import Header, String
from visualization_msgs.msg import MarkerArray

from apg_ros.arm.robot import BASE_FRAME
from apg_ros.files.document import as_json
from apg_ros.files.scene import load_scene
from apg_ros.files.steps import step_keys
from apg_ros.ros import topics
from apg_ros.ros.markers import obstacle_markers, point
from apg_ros.ros.process import run
from apg_ros.ros.start_goal import StartGoal
from apg_ros.ros.tunable_node import TunableNode

SEND_GOAL = "Whether to publish the goal at start, or only when the service is called."
WAIT_FOR_ADAPTER = "Whether the goal at start waits until apg_adapter is ready for it, and is withdrawn once taken."


class SceneNode(TunableNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._scene = load_scene(self.declare_file("scene", "Path of the scene file."), with_trials=False, cell=None)
        self.create_publisher(MarkerArray, topics.OBSTACLES, topics.LATCHED).publish(
            obstacle_markers(self._scene.obstacles)
        )
        self._start_goal: StartGoal | None = None
        kind = type(self._message())
        topic = {PointStamped: topics.GOAL, PoseStamped: topics.GOAL_POSE, String: topics.JOB}[kind]
        self._goal = self.create_publisher(kind, topic, topics.LATCHED)
        self.offer("send_goal", self._send_goal)
        at_start = self.declare("send_goal", True, SEND_GOAL)
        waits = self.declare("wait_for_adapter", False, WAIT_FOR_ADAPTER)
        if at_start and waits:
            self._start_goal = StartGoal(self, kind, topic, self._publish_goal)
        elif at_start:
            self._send_goal()

    def _send_goal(self) -> str:
        if self._start_goal:
            self._start_goal.withdraw()
        self._publish_goal(self._goal)
        return "sent the job" if self._scene.job else f"sent the goal {self._scene.goal.tolist()}"

    def _publish_goal(self, publisher: Publisher) -> None:
        publisher.publish(self._message())

    def _message(self) -> PointStamped | PoseStamped | String:
        if self._scene.job:
            return String(data=as_json({"steps": list(map(step_keys, self._scene.job))}))
        header = Header(frame_id=BASE_FRAME, stamp=self.get_clock().now().to_msg())
        position = point(self._scene.goal)
        if self._scene.orientation is None:
            return PointStamped(header=header, point=position)
        w, x, y, z = self._scene.orientation.tolist()
        return PoseStamped(header=header, pose=Pose(position=position, orientation=Quaternion(w=w, x=x, y=y, z=z)))


def main() -> int:
    return run("scene_publisher", SceneNode)


if __name__ == "__main__":
    sys.exit(main())
