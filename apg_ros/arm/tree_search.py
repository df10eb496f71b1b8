"""RRT-Connect (Kuffner and LaValle): a way from one pose to another, however winding, with its corners cut."""

from math import sqrt

import numpy as np

from apg_ros.arm.geometry import GAP, SLOPE, survey, workspace
from apg_ros.arm.kinematics import ACCELERATION, POSITION, World
from apg_ros.jit import kernel

STEP = 0.45  # rad: the longest edge, with the slow joints counting for more
LOOKOUT = 0.06  # m beyond the wanted gap that are measured, and so can be covered without another look
PUSHED = 0.012  # m beyond that gap that a pose is pushed
PUSHES = 3  # that a new pose gets, out of whatever it is too near


@kernel
def find_way(
    world: World, start: np.ndarray, end: np.ndarray, gap: float, finest: float, extensions: int, seed: int
) -> np.ndarray:
    """The corners of a way that keeps ``gap`` m clear; none if so many ``extensions`` of the trees found no way.

    Between two poses that are checked, a gap may change by ``finest`` m.
    """
    np.random.seed(seed)  # numba's own generator
    joints = len(start)
    scratch = workspace(world)
    if _is_clear(world, start, end, gap, finest, scratch):
        return np.vstack((start[None], end[None]))
    weights = 1 / np.sqrt(np.minimum(world.limits[ACCELERATION], 3.0))
    limit = world.limits[POSITION]
    poses = np.empty((2, extensions + 1, joints))
    parents = np.full((2, extensions + 1), -1)
    poses[0, 0] = start
    poses[1, 0] = end
    sizes = np.ones(2, np.int64)
    target = np.empty(joints)
    connecting = False  # whether this tree is heading for the other's newest pose
    tree = 0
    for _ in range(extensions):
        if connecting:
            target[:] = poses[1 - tree, sizes[1 - tree] - 1]
        else:
            tree = int(sizes[1] < sizes[0])  # the smaller is the one that is hemmed in
            # Half the time near the tree itself, since far targets only ever pull at its outermost poses.
            near = np.random.random() < 0.5
            centre = poses[tree, np.random.randint(sizes[tree])]
            for joint in range(joints):
                share = np.random.uniform(-1, 1)
                target[joint] = centre[joint] + share * STEP / weights[joint] if near else share * limit[joint]
        nearest, distance = _nearest(poses[tree, : sizes[tree]], target, weights)
        origin = poses[tree, nearest]
        new = poses[tree, sizes[tree]]
        new[:] = origin + min(STEP / max(distance, 1e-9), 1.0) * (target - origin)
        if connecting and distance <= STEP and _is_clear(world, origin, target, gap, finest, scratch):
            first, second = (nearest, sizes[1] - 1) if tree == 0 else (sizes[0] - 1, nearest)
            way = np.vstack((_to_root(poses[0], parents[0], first)[::-1], _to_root(poses[1], parents[1], second)))
            return _shortened(world, way, gap, finest, scratch)
        grown = _pushed_clear(world, new, gap, scratch) and _is_clear(world, origin, new, gap, finest, scratch)
        if grown and connecting:
            grown = _nearest(new[None], target, weights)[1] < distance - STEP / 4
        if grown:
            parents[tree, sizes[tree]] = nearest
            sizes[tree] += 1
        if grown and not connecting:
            tree = 1 - tree
        connecting = grown
    return np.empty((0, joints))


@kernel
def _nearest(poses: np.ndarray, target: np.ndarray, weights: np.ndarray) -> tuple[int, float]:
    nearest = 0
    least = np.inf
    for index in range(len(poses)):
        square = 0.0
        for joint in range(len(target)):
            square += (weights[joint] * (poses[index, joint] - target[joint])) ** 2
        if square < least:
            nearest = index
            least = square
    return nearest, sqrt(least)


@kernel
def _narrowest(
    world: World, pose: np.ndarray, within: float, scratch: tuple[np.ndarray, np.ndarray]
) -> tuple[int, float]:
    """The row of the findings with the least gap, and that gap, m; -1 and ``within`` if all are wider."""
    frames, found = scratch
    narrowest = -1
    for row in range(survey(world, pose, 0.0, within, frames, found)):
        if found[row, GAP] < within:
            narrowest = row
            within = found[row, GAP]
    return narrowest, within


@kernel
def _pushed_clear(world: World, pose: np.ndarray, gap: float, scratch: tuple[np.ndarray, np.ndarray]) -> bool:
    """Move ``pose`` up the slope of a gap that is too narrow. Trees can then slide along a wall, or keep upright."""
    for _ in range(PUSHES):
        row, least = _narrowest(world, pose, gap, scratch)
        if row < 0:
            return True
        slope = scratch[1][row, SLOPE:]
        pose += (gap + PUSHED - least) / ((slope * slope).sum() + 1e-3) * slope
    return _narrowest(world, pose, gap, scratch)[0] < 0


@kernel
def _is_clear(
    world: World, start: np.ndarray, end: np.ndarray, gap: float, finest: float, scratch: tuple[np.ndarray, np.ndarray]
) -> bool:
    """Whether the straight line keeps ``gap`` m clear, by conservative advancement."""
    sweep = (world.lever * np.abs(end - start)).sum() + 1e-9  # the most that a gap can change over all of it
    lookout = LOOKOUT if 2 * finest < LOOKOUT else 0.0  # looking further costs more than it saves a coarse search
    share = 1.0
    while share > 0:
        least = _narrowest(world, start + share * (end - start), gap + lookout, scratch)[1]
        if least < gap:
            return False
        share -= max(least - gap, finest) / sweep
    return True


@kernel
def _to_root(poses: np.ndarray, parents: np.ndarray, node: int) -> np.ndarray:
    nodes = [node]
    while parents[nodes[-1]] >= 0:
        nodes.append(parents[nodes[-1]])
    return poses[np.array(nodes)]


@kernel
def _shortened(
    world: World, way: np.ndarray, gap: float, finest: float, scratch: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    """From each corner, straight on to the last one that can be reached."""
    kept = [0]
    while kept[-1] < len(way) - 1:
        last = len(way) - 1
        while last > kept[-1] + 1 and not _is_clear(world, way[kept[-1]], way[last], gap, finest, scratch):
            last -= 1 + (last - kept[-1]) // 4
        kept.append(last)
    return way[np.array(kept)]
