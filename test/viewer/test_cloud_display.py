"""The cloud that the viewer shows."""

import numpy as np
import pytest
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from apg_ros.arm.robot import gen3_lite
from apg_ros.ros import topics
from apg_ros.ros.cloud_display import MOST_POINTS, CloudDisplay


def test_a_cloud_is_thinned_out_and_placed_by_the_camera_s_parameters(probe):
    display = CloudDisplay(probe.node, gen3_lite())
    points = np.tile(np.float32([0, 0, 0.5]), (MOST_POINTS + 1, 1))
    fields = [PointField(name=axis, offset=4 * index, datatype=PointField.FLOAT32) for index, axis in enumerate("xyz")]
    cloud = PointCloud2(
        header=Header(frame_id="depth"),
        height=1,
        width=len(points),
        fields=fields,
        point_step=12,
        data=points.tobytes(),
    )
    publisher = probe.node.create_publisher(PointCloud2, topics.POINTS, 1)

    def shown():
        publisher.publish(cloud)
        display.update(np.zeros(6), {"camera.frame": "depth", "camera.pose": (0.3, 0, 1, np.pi, 0, 0)})
        return len(display.points)

    assert probe.wait_for(shown) <= MOST_POINTS
    assert display.points[0] == pytest.approx([0.3, 0, 0.5])
