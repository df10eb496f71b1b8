"""Meshes as arrays of triangles, in the states in which exports come, and the files that hold them."""

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

# Open towards -x, with a compartment about z = 0.15, and another above it.
RACK = [
    *({"size": [0.24, 0.4, 0.02], "position": [0, 0, height]} for height in (0.01, 0.29, 0.49)),
    *({"size": [0.24, 0.02, 0.5], "position": [0, side, 0.25]} for side in (-0.19, 0.19)),
    {"size": [0.02, 0.4, 0.5], "position": [0.11, 0, 0.25]},
]


def pose_of(position=(0, 0, 0), rpy=(0, 0, 0)):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xyz", rpy).as_matrix()
    pose[:3, 3] = position
    return pose


def moved(points, pose):
    return points @ pose[:3, :3].T + pose[:3, 3]


def block(size, position=(0, 0, 0), rpy=(0, 0, 0)):
    return moved(np.array(trimesh.creation.box(size).triangles), pose_of(position, rpy))


def boards(boxes):
    """A closed shell for each box of a scene file."""
    return np.concatenate([block(box["size"], box["position"], box.get("rpy", (0, 0, 0))) for box in boxes])


def union(boxes):
    """One watertight shell around boxes that all have one ``rpy``."""
    turn = pose_of(rpy=boxes[0].get("rpy", (0, 0, 0)))
    centres = np.array([box["position"] for box in boxes]) @ turn[:3, :3]
    halves = np.array([box["size"] for box in boxes]) / 2
    lines = [np.unique(column.round(9)) for column in np.vstack([centres - halves, centres + halves]).T]
    middles = np.stack(np.meshgrid(*[(line[1:] + line[:-1]) / 2 for line in lines], indexing="ij"), axis=-1)
    filled = np.pad((np.abs(middles[..., None, :] - centres) < halves).all(axis=-1).any(axis=-1), 1)
    triangles = []
    for axis in range(3):
        along, across = np.eye(3, dtype=int)[[(axis + 1) % 3, (axis + 2) % 3]]
        for cell in np.argwhere(filled != np.roll(filled, 1, axis)):
            corners = cell - 1 + np.array([0 * along, along, along + across, across])
            quad = np.column_stack([line[column] for line, column in zip(lines, corners.T, strict=True)])
            quad = quad[::-1] if filled[tuple(cell)] else quad
            triangles += [quad[[0, 1, 2]], quad[[0, 2, 3]]]
    return moved(np.array(triangles), turn)


def subdivided(triangles, count):
    """Each into four, until there are at least ``count``."""
    while len(triangles) < count:
        points = np.concatenate([triangles, (triangles + np.roll(triangles, -1, axis=1)) / 2], axis=1)
        triangles = points[:, [[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]]].reshape(-1, 3, 3)
    return triangles


def damaged(triangles, random, missing=0.05):
    """With half of the faces flipped, and a share of them lost."""
    flipped = np.where(random.random((len(triangles), 1, 1)) < 0.5, triangles[:, ::-1], triangles)
    return flipped[random.permutation(len(triangles))[round(missing * len(triangles)) :]]


def pitted(triangles, random, count):
    """With half of the faces flipped, and ``count`` lost, of which no two share an edge."""
    triangles = damaged(triangles, random, missing=0)
    _, faces = indexed(triangles.round(6))
    lost = []
    for index, face in enumerate(faces):
        if len(lost) < count and all(len({*face} & {*faces[other]}) < 2 for other in lost):
            lost.append(index)
    return np.delete(triangles, lost, axis=0)


def indexed(triangles):
    vertices, faces = np.unique(triangles.reshape(-1, 3), axis=0, return_inverse=True)
    return vertices, faces.reshape(-1, 3)


def save(file, triangles, **options):
    trimesh.Trimesh(*indexed(triangles), process=False).export(file, **options)
    return file


def scene_text(name, triangles):
    """A MoveIt .scene with one mesh, to the six digits that MoveIt writes."""
    vertices, faces = indexed(triangles)
    rows = [" ".join(f"{number:g}" for number in row) for row in [*vertices, *faces]]
    unmoved = ["0 0 0", "0 0 0 1"]
    shape = ["mesh", f"{len(vertices)} {len(faces)}", *rows, *unmoved, "0 0 0 0"]
    return "\n".join(["(noname)+", f"* {name}", *unmoved, "1", *shape, "0", ".", ""])


def gaps(boxes, points):
    """From each point to the nearest of the boxes, m."""
    beyond = (np.abs((points - box.position) @ box.rotation) - box.size / 2 for box in boxes)
    return np.min([np.linalg.norm(each.clip(min=0), axis=-1) for each in beyond], axis=0)
