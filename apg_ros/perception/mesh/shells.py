"""Parts a mesh into its connected shells, and mends the holes that lost faces have left in them."""

from collections import defaultdict

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from apg_ros.perception.mesh.surface import Surface

WELD = 1e-5  # m within which two corners are one vertex
MOST_SHELLS = 150  # the smallest of any more count as one
CRACK = 0.01  # m: a hole no larger needs no lid, since the outside does not get in
SHALLOW = 0.04  # m from the mesh within which a lid must stay. One that would not spans an opening, as of a bin


def shells(triangles: np.ndarray) -> list[np.ndarray]:
    """The triangles of each, with lids on its holes. All are (n, 3 corners, 3), m."""
    corners = triangles.reshape(-1, 3)
    cells = np.rint((corners - corners.min(axis=0)) / WELD).astype(np.int64)
    keys = np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1)
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    vertices = corners[firsts]
    faces = numbers.reshape(-1, 3)
    shell_of_vertex = _components(_edges(faces), len(vertices))

    rims = _rims(faces, len(vertices))
    lost = _lost_faces(rims, faces)
    lids, lid_vertices = _lids(triangles, vertices, lost, _odd_edges(np.vstack([rims, _edges(lost)]), len(vertices)))
    triangles = np.concatenate([triangles, lids])
    labels = shell_of_vertex[np.concatenate([faces[:, 0], lid_vertices])]

    areas = np.bincount(labels, np.linalg.norm(area_vectors(triangles), axis=1))
    ranks = np.argsort(np.argsort(-areas.round(8), kind="stable")).clip(max=MOST_SHELLS - 1)[labels]
    return [triangles[ranks == rank] for rank in np.unique(ranks)]


def area_vectors(triangles: np.ndarray) -> np.ndarray:
    """Each triangle's normal times its area, m²."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def _edges(faces: np.ndarray) -> np.ndarray:
    return faces[:, [0, 1, 1, 2, 0, 2]].reshape(-1, 2)


def _components(edges: np.ndarray, count: int) -> np.ndarray:
    """For each of ``count`` vertices, the number of its connected set."""
    graph = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _rims(faces: np.ndarray, count: int) -> np.ndarray:
    """The edges at which a face is lacking. A face that is given once for each of its sides counts once."""
    distinct = np.unique(np.ravel_multi_index(tuple(np.sort(faces).T), (count,) * 3))
    return _odd_edges(_edges(np.column_stack(np.unravel_index(distinct, (count,) * 3))), count)


def _odd_edges(edges: np.ndarray, count: int) -> np.ndarray:
    """Those that are listed an odd number of times. Each has the lower of its vertices first."""
    keys, uses = np.unique(edges @ [count, 1], return_counts=True)
    odd = np.column_stack(np.divmod(keys[uses % 2 == 1], count))
    return odd[odd[:, 0] < odd[:, 1]]


def _lost_faces(rims: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """The holes of three edges. Their faces can be put back as they were, even where they touch other holes."""
    higher = defaultdict[int, set[int]](set)
    for low, high in rims.tolist():
        higher[low].add(high)
    loops = {(low, high, third) for low, high in rims.tolist() for third in higher[low] & higher[high]}
    islands = np.sort(faces[np.isin(faces, rims).all(axis=1)])
    return np.array(sorted(loops - set(map(tuple, islands.tolist()))), int).reshape(-1, 3)


def _lids(
    triangles: np.ndarray, vertices: np.ndarray, lost: np.ndarray, rims: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The triangles that close each narrow or shallow hole, and a vertex of each.

    They are the ``lost`` faces, and a fan from the middle of each loop of ``rims``.
    """
    ends = vertices[rims]
    _, loops = np.unique(_components(rims, len(vertices))[rims[:, 0]], return_inverse=True)
    sums = np.column_stack([np.bincount(loops, column) for column in ends.mean(axis=1).T])
    middles = (sums / np.bincount(loops)[:, None])[loops]
    lids = np.concatenate([vertices[lost], np.concatenate([ends, middles[:, None]], axis=1)])
    holes = np.concatenate([-1 - np.arange(len(lost)), loops])
    wanted = np.isin(holes, holes[np.linalg.norm(lids[:, 0] - lids[:, 2], axis=1) > CRACK / 2])
    if wanted.any():
        surface = Surface(triangles)
        for weights in [0, 0, 1], [1 / 6, 1 / 6, 2 / 3], [1 / 3, 1 / 3, 1 / 3]:
            deep = surface.distances(np.array(weights) @ lids[wanted], 2 * SHALLOW) > SHALLOW
            wanted &= ~np.isin(holes, holes[wanted][deep])
    return lids[wanted], np.concatenate([lost[:, 0], rims[:, 0]])[wanted]
