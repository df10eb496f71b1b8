"""MoveIt's planning scene, once it is obstacles, as markers."""

from zlib import crc32

from visualization_msgs.msg import Marker, MarkerArray

from apg_ros.arm.obstacle import Obstacle
from apg_ros.perception import octomap
from apg_ros.ros.marker_scene import STOP
from apg_ros.ros.markers import obstacle_marker


def scene_markers(namespace: str, obstacles: list[Obstacle], refusals: list[str]) -> MarkerArray:
    """Markers that replace all the earlier ones in ``namespace``. A refusal is a text, which stops the adapter."""
    solids = [obstacle_marker(each, namespace, _id(each, number)) for number, each in enumerate(obstacles, 1)]
    texts = [
        Marker(ns=namespace, id=number, type=Marker.TEXT_VIEW_FACING, text=STOP + refusal)
        for number, refusal in enumerate(refusals, len(solids) + 1)
    ]
    return MarkerArray(markers=[Marker(ns=namespace, action=Marker.DELETEALL), *solids, *texts])


def _id(obstacle: Obstacle, number: int) -> int:
    """An octomap's boxes are known by their place: by their order, the next map's would seem to have moved."""
    return -1 - crc32(obstacle.position.tobytes()) // 2 if obstacle.name == octomap.NAME else number
