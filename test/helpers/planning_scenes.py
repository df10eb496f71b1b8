"""``moveit_msgs/PlanningScene`` as plain data, in the form in which MoveIt's service gives it."""

import struct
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


def mesh(vertices, faces):
    return Data(vertices=[point(*each) for each in vertices], triangles=[Data(vertex_indices=each) for each in faces])


def octree(leaves, binary):
    """The signed bytes of an ``OcTree``. ``leaves`` has log-odds by the lower corner and the side, in voxels."""

    def node(corner, side, within):
        if list(within) == [(*corner, side)]:
            return b"" if binary else struct.pack("<fB", *within.values(), 0)
        flags, rest, half = 0, b"", side // 2
        for number in range(8):
            low = tuple(corner[axis] + half * (number >> axis & 1) for axis in range(3))
            own = {key: odds for key, odds in within.items() if all(0 <= key[i] - low[i] < half for i in range(3))}
            if own:
                odds = own.get((*low, half))
                flags |= (3 if odds is None else 2 if odds >= 0 else 1) << 2 * number if binary else 1 << number
                rest += node(low, half, own)
        return (struct.pack("<H", flags) if binary else struct.pack("<fB", max(within.values()), flags)) + rest

    return memoryview(node((-32768,) * 3, 65536, leaves)).cast("b").tolist()


def scene(*things, held=(), octomap=(), binary=False, map_frame="base_link", map_at=None):
    tree = Data(id="OcTree", binary=binary, resolution=0.02, data=list(octomap))
    placed_map = Data(header=Data(frame_id=map_frame), origin=map_at or pose(), octomap=tree)
    return Data(
        world=Data(collision_objects=list(things), octomap=placed_map),
        robot_state=Data(attached_collision_objects=[Data(object=each) for each in held]),
    )
