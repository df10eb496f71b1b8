"""Print the collision spheres of ``urdf/gen3_lite.urdf``, fitted to the convex hulls of Kinova's meshes.

    python tools/fit_spheres.py KINOVA.urdf

KINOVA.urdf is the expanded Gen3 Lite description, with mesh paths relative to itself.
"""

import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import mujoco
import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist

# How far a sphere may stand out of the hull, m. Tight where the arm goes into tight places.
SPARE = {
    "base_link": 0.013,
    "shoulder_link": 0.012,
    "arm_link": 0.008,
    "forearm_link": 0.007,
    "lower_wrist_link": 0.0065,
    "upper_wrist_link": 0.006,
    "gripper_base_link": 0.0055,
    "right_finger_prox_link": 0.005,
    "right_finger_dist_link": 0.004,
    "left_finger_prox_link": 0.005,
    "left_finger_dist_link": 0.004,
}
BETWEEN_SAMPLES = 0.0005  # m added to each radius, for the surface between two sampled points
CANDIDATES = 5000  # centres
random = np.random.default_rng(0)


def link_hulls(path: Path) -> dict[str, ConvexHull]:
    """The hull of each link, in that link's frame."""
    robot = ET.parse(path).getroot()
    for mesh in robot.iter("mesh"):
        mesh.set("filename", str(path.resolve().parent / mesh.attrib["filename"]))
    ET.SubElement(ET.SubElement(robot, "mujoco"), "compiler", fusestatic="false", strippath="false")
    model = mujoco.MjModel.from_xml_string(ET.tostring(robot, encoding="unicode"))
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    hulls = {}
    for geom in range(model.ngeom):
        link = data.body(model.geom_bodyid[geom])
        first = model.mesh_vertadr[model.geom_dataid[geom]]
        count = model.mesh_vertnum[model.geom_dataid[geom]]
        in_world = model.mesh_vert[first : first + count] @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]
        hulls[link.name] = ConvexHull((in_world - link.xpos) @ link.xmat.reshape(3, 3))
    return hulls


def depth(hull: ConvexHull, points: np.ndarray) -> np.ndarray:
    """How far inside the hull each point is, m."""
    return -(points @ hull.equations[:, :3].T + hull.equations[:, 3]).max(axis=1)


def surface(hull: ConvexHull, count: int, random: np.random.Generator) -> np.ndarray:
    corners = hull.points[hull.simplices]
    area = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    faces = corners[random.choice(len(area), count, p=area / area.sum())]
    inside_faces = np.einsum("nc,ncx->nx", random.dirichlet([0.5] * 3, count), faces)  # favours the edges
    return np.vstack([hull.points[hull.vertices], inside_faces])


def fit(hull: ConvexHull, spare: float) -> np.ndarray:
    """Few spheres (x, y, z, radius) that cover the hull: a greedy cover, then thinned out by local search."""
    points = surface(hull, 12_000, random)
    centres = random.uniform(points.min(axis=0), points.max(axis=0), (60_000, 3))
    inside = depth(hull, centres)
    # Each centre climbs away from its nearest face, since its sphere then holds all that it held before.
    for step in np.geomspace(0.02, 0.0005, 8):
        centres = centres[inside > 0][:CANDIDATES]
        inside = inside[inside > 0][:CANDIDATES]
        nearest = (centres @ hull.equations[:, :3].T + hull.equations[:, 3]).argmax(axis=1)
        moved = centres - step * hull.equations[nearest, :3]
        deeper = depth(hull, moved) > inside + 0.9 * step
        centres[deeper] = moved[deeper]
        inside = depth(hull, centres)
    radii = inside + spare - BETWEEN_SAMPLES
    covers = cdist(points, centres) <= radii
    if not covers.any(axis=1).all():
        raise SystemExit("Some of the surface is out of every sphere's reach: allow more to spare.")
    # A point that few spheres can cover counts for more.
    worth = covers / covers.sum(axis=1, keepdims=True, dtype=np.float32) ** 0.5
    by_sphere = covers.T.copy()
    chosen: list[int] = []
    best = list(range(len(centres)))
    for _ in range(600):
        while (bare := ~by_sphere[chosen].any(axis=0)).any():
            gain = worth[bare].sum(axis=0)
            chosen.append(int(np.argmax(gain * random.uniform(0.9, 1, len(gain)))))
        if len(chosen) <= len(best):
            best = chosen
        nearest_first = np.argsort(np.linalg.norm(centres[best] - centres[random.choice(best)], axis=1))
        chosen = [best[index] for index in nearest_first[random.integers(2, 6) :]]
    return sealed(hull, np.column_stack([centres[best], radii[best] + BETWEEN_SAMPLES]).round(4))


def sealed(hull: ConvexHull, spheres: np.ndarray) -> np.ndarray:
    """The spheres, each grown over any hole in the cover that a far denser sample shows beside it."""
    outside = cdist(surface(hull, 600_000, np.random.default_rng(1)), spheres[:, :3]) - spheres[:, 3]
    growth = np.zeros(len(spheres))
    np.maximum.at(growth, outside.argmin(axis=1), outside.min(axis=1) + 0.0003)
    return np.column_stack([spheres[:, :3], spheres[:, 3] + growth])


if __name__ == "__main__":
    for link, hull in link_hulls(Path(sys.argv[1])).items():
        print(f"<!-- {link} -->")
        for x, y, z, radius in sorted(fit(hull, SPARE[link]).tolist()):
            origin = f'<origin xyz="{x:.4f} {y:.4f} {z:.4f}"/>'
            sphere = f'<sphere radius="{radius:.4f}"/>'
            print(f"<collision>{origin}<geometry>{sphere}</geometry></collision>", flush=True)
