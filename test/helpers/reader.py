"""The code that the adapter's worker runs, fed with serialized messages as the node feeds it."""

from collections import Counter

import numpy as np
from rclpy.serialization import serialize_message
from visualization_msgs.msg import MarkerArray

from apg_ros.arm.geometry import distance_to_obstacle
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.world import build_world
from apg_ros.ros import topics
from apg_ros.ros.frames import Frames
from apg_ros.ros.obstacle_batch import Batch, Received
from apg_ros.ros.obstacle_reader import ObstacleReader
from apg_ros.settings import Configuration

HOME = np.array([0, -0.28, 1.309, 0, -1.047, 0])


class Reader:
    """Keeps the latest snapshot. The arm is at ``pose``."""

    numbered = True  # whether the middleware numbers each publisher's messages

    def __init__(self, buffer=None, **parameters):
        self.frames = Frames(gen3_lite(), buffer)
        self.now = 100.0
        self.pose = HOME
        self.held, self.closure = (), 0.0
        self.sent = Counter()
        self.obstacle_reader = ObstacleReader(self.frames)
        self.settings = Configuration().changed(parameters).settings

    def hear(self, topic=None, message=None, after=0.1, sender="", forget=False):
        self.now += after
        self.sent[topic, sender] += 1
        number = self.sent[topic, sender] if self.numbered else None
        publishers = len([key for key in self.sent if key[0] == topic])
        messages = [Received(topic, serialize_message(message), self.now, number, publishers)] if topic else []
        poses = [(self.now - 0.04, self.pose), (self.now, self.pose)]
        batch = Batch(messages, self.now, poses, self.held, self.settings, forget, self.closure)
        snapshot = self.obstacle_reader.read(batch)
        self.trouble = snapshot.trouble
        self.goals = snapshot.goals
        self.changed = snapshot.obstacles is not None
        if self.changed:
            self.obstacles = tuple(snapshot.obstacles)

    def markers(self, *markers, sender=""):
        self.hear(topics.OBSTACLES, MarkerArray(markers=markers), sender=sender)
        return sorted(obstacle.name for obstacle in self.obstacles)

    def lose(self, sender, count=1):
        """Messages on ``obstacles`` that never arrive. With none, a publisher that has yet to send."""
        self.sent[topics.OBSTACLES, sender] += count

    def cloud(self, cloud):
        """Taken just now."""
        cloud.header.stamp.sec, cloud.header.stamp.nanosec = divmod(round((self.now + 0.1) * 1e9), 10**9)
        self.hear(topics.POINTS, cloud)

    def look(self, camera, boxes=(), frames=1):
        for _ in range(frames):
            self.cloud(camera.cloud(boxes, self.pose, self.closure))

    def distance(self, *position):
        rows = build_world(gen3_lite(), self.obstacles).obstacles
        return min((distance_to_obstacle(rows, row, *position) for row in range(1, len(rows))), default=np.inf)
