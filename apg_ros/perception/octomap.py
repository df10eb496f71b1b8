"""The occupied voxels of a serialized OctoMap ``OcTree``, as boxes.

Both formats list the nodes depth first. Bits 0, 1 and 2 of a child's number say that it is the upper one in x, y and z.
A full node is its log-odds as a float, and a bit for each child that it has. A binary node has two bits for each child,
and leaves are not listed.
"""

import numpy as np

from apg_ros.arm.obstacle import Obstacle
from apg_ros.errors import InputError
from apg_ros.jit import kernel

NAME = "MoveIt's octomap"
SPAN = 1 << 16  # voxels along the root, whose middle is the origin
OCCUPIED, INNER = 2, 3  # a child's two bits in the binary format; 0 is unknown, and 1 is free
FULL_NODE = np.dtype([("log_odds", "<f4"), ("children", "u1")])
REACH = 1.5  # m from the base along each of the map's axes, beyond which it is left out
MOST_BOXES = 500
MOST_CELLS = 30_000_000
COARSEST = 0.08  # m up to which voxels are joined, to keep within those limits


def octomap_boxes(data: bytes, binary: bool, resolution: float, pose: np.ndarray) -> tuple[Obstacle, ...]:
    """In ``base_link``, where the map has the 4 x 4 ``pose``. ``resolution`` is a voxel's side, m."""
    if not 1e-4 <= resolution <= 10:
        raise InputError(f"its resolution is {resolution:g} m")
    lows, highs = _occupied(data, binary)
    base = -pose[:3, 3] @ pose[:3, :3]
    lows = np.maximum(lows, np.floor((base - REACH) / resolution))
    highs = np.minimum(highs, np.ceil((base + REACH) / resolution))
    near = (lows < highs).all(axis=1)
    if not near.any():
        return ()
    factor = 1
    while (blocks := _blocks(lows[near] / factor, highs[near] / factor)) is None:
        factor += 1
        if factor * resolution > COARSEST:
            raise InputError(
                f"it needs over {MOST_BOXES} boxes, even in voxels of {(factor - 1) * resolution:.2g} m; "
                "clear it, and filter the cloud or shorten the sensor's max_range"
            )
    return tuple(
        Obstacle(NAME, "box", (low + high) / 2, high - low).placed(pose) for low, high in blocks * factor * resolution
    )


def _occupied(data: bytes, binary: bool) -> tuple[np.ndarray, np.ndarray]:
    """The lower and upper corners of the occupied leaves, in voxels from the origin."""
    node_size = 2 if binary else FULL_NODE.itemsize
    whole_nodes = data[: len(data) - len(data) % node_size]
    if binary:
        children = np.frombuffer(whole_nodes, "<u2")[:, None] >> np.arange(0, 16, 2, dtype=np.uint16) & 3
        listed = np.packbits(children == INNER, axis=1, bitorder="little")[:, 0]
    else:
        nodes = np.frombuffer(whole_nodes, FULL_NODE)
        listed = nodes["children"].copy()
    cubes = _cubes(listed)
    if len(cubes) * node_size != len(data) or (binary and cubes[:, 3].min() < 2):
        raise InputError(f"its data are not a whole tree in the {'binary' if binary else 'full'} format")
    if binary:
        parents, numbers = np.nonzero(children == OCCUPIED)
        sides = cubes[parents, 3:] // 2
        lows = cubes[parents, :3] + (numbers[:, None] >> np.arange(3) & 1) * sides
    else:
        leaves = cubes[(listed == 0) & ~(nodes["log_odds"] < 0)]  # even odds are occupied, as in OctoMap
        lows, sides = leaves[:, :3], leaves[:, 3:]
    return lows, lows + sides


@kernel
def _cubes(children: np.ndarray) -> np.ndarray:
    """Each node's lower corner and side, from a bit for each child that is listed. None, unless they are a tree."""
    cubes = np.empty((len(children), 4), np.int32)
    waiting = [(-SPAN // 2, -SPAN // 2, -SPAN // 2, SPAN)]
    for node in range(len(children)):
        if not waiting or not waiting[-1][3]:
            return cubes[:0]
        x, y, z, side = waiting.pop()
        cubes[node, 0], cubes[node, 1], cubes[node, 2], cubes[node, 3] = x, y, z, side
        half = side // 2
        for child in range(7, -1, -1):
            if children[node] >> child & 1:
                waiting.append((x + (child & 1) * half, y + (child >> 1 & 1) * half, z + (child >> 2) * half, half))
    return cubes[:0] if waiting else cubes


def _blocks(lows: np.ndarray, highs: np.ndarray) -> np.ndarray | None:
    """(n, 2 corners, 3) blocks of whole cells that fill just those which the cubes touch; None if too many."""
    lows = np.floor(lows).astype(int)
    highs = np.ceil(highs).astype(int)
    origin = lows.min(axis=0)
    shape = highs.max(axis=0) - origin
    if shape.prod() > MOST_CELLS:
        return None
    filled = np.zeros(shape, bool)
    single = (highs - lows == 1).all(axis=1)
    filled[tuple((lows[single] - origin).T)] = True
    for low, high in zip((lows[~single] - origin).tolist(), (highs[~single] - origin).tolist(), strict=True):
        filled[tuple(map(slice, low, high))] = True

    bare = filled.copy()
    flat = bare.ravel()
    blocks: list[list[tuple[int, int]]] = []
    first = 0
    while flat[first := first + int(flat[first:].argmax())]:
        if len(blocks) == MOST_BOXES:
            return None
        block = _grown(filled, np.unravel_index(first, filled.shape))
        bare[block] = False
        blocks.append([(side.start, side.stop) for side in block])
    return np.array(blocks).transpose(0, 2, 1) + origin


def _grown(filled: np.ndarray, cell: tuple[np.intp, ...]) -> tuple[slice, ...]:
    """The block from ``cell`` on, made as long as it can be along z, then y, then x. Blocks may overlap."""
    block = [slice(index, index + 1) for index in cell]
    for axis in 2, 1, 0:
        block[axis] = slice(cell[axis], None)
        layers = filled[tuple(block)].all(axis=tuple({0, 1, 2} - {axis}))
        block[axis] = slice(cell[axis], cell[axis] + (len(layers) if layers.all() else layers.argmin()))
    return tuple(block)
