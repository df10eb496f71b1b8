"""``scene_publisher``: publishes a scene file's obstacles and goal, latched. An orientation makes it a pose."""

import sys

from geometry_msgs.msg import PointStamped, Pose, PoseStamped, Quaternion
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from apg_ros.arm.robot import BASE_FRAME
from apg_ros.files.scene import load_scene
from apg_ros.ros import topics
from apg_ros.ros.markers import obstacle_markers, point
from apg_ros.ros.process import run
from apg_ros.ros.tunable_node import TunableNode


class SceneNode(TunableNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._scene = load_scene(self.declare_file("scene", "Path of the scene file."), with_trials=False, cell=None)
        self.create_publisher(MarkerArray, topics.OBSTACLES, topics.LATCHED).publish(
            obstacle_markers(self._scene.obstacles)
        )
        kind, topic = (
            (PointStamped, topics.GOAL) if self._scene.orientation is None else (PoseStamped, topics.GOAL_POSE)
        )
        self._goal = self.create_publisher(kind, topic, topics.LATCHED)
        self.offer("send_goal", self._send_goal)
        if self.declare("send_goal", True, "Whether to publish the goal at start, or only when the service is called."):
            self._send_goal()

    def _send_goal(self) -> str:
        header, position = Header(frame_id=BASE_FRAME, stamp=self.get_clock().now().to_msg()), point(self._scene.goal)
        if self._scene.orientation is None:
            self._goal.publish(PointStamped(header=header, point=position))
        else:
            w, x, y, z = self._scene.orientation.tolist()
            pose = Pose(position=position, orientation=Quaternion(w=w, x=x, y=y, z=z))
            self._goal.publish(PoseStamped(header=header, pose=pose))
        return f"sent the goal {self._scene.goal.tolist()}"


def main() -> int:
    return run("scene_publisher", SceneNode)


if __name__ == "__main__":
    sys.exit(main())
