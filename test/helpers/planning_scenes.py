"""``moveit_msgs/PlanningScene`` as plain data, in the form in which MoveIt's service gives it."""

from types import SimpleNamespace as Data

from scipy.spatial.transform import Rotation


def point(x, y, z):
    return Data(x=x, y=y, z=z)


def pose(position=(0, 0, 0), rpy=(0, 0, 0)):
    quaternion = Rotation.from_euler("xyz", rpy).as_quat().tolist()
    return Data(position=point(*position), orientation=Data(**dict(zip("xyzw", quaternion, strict=True))))


def primitive(kind, *dimensions):
    return Data(type=kind, dimensions=list(dimensions))


def thing(name, *primitives, at=None, frame="base_link", **shapes):
    lists = {field: [] for field in ["primitive_poses", "meshes", "mesh_poses", "planes", "plane_poses"]} | shapes
    return Data(id=name, header=Data(frame_id=frame), pose=at or pose(), primitives=list(primitives), **lists)


def scene(*things, held=(), octomap=()):
    return Data(
        world=Data(collision_objects=list(things), octomap=Data(octomap=Data(data=list(octomap)))),
        robot_state=Data(attached_collision_objects=[Data(object=each) for each in held]),
    )
