"""Print the collision spheres of ``urdf/gen3_lite.urdf``, fitted to the convex hulls of Kinova's meshes.

    python tools/fit_spheres.py KINOVA.urdf

KINOVA.urdf is the expanded Gen3 Lite description, with mesh paths relative to itself. The gripper is fitted open.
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
    "shoulder_link": 0.013,
    "arm_link": 0.012,
    "forearm_link": 0.011,
    "lower_wrist_link": 0.010,
    "upper_wrist_link": 0.010,
    "gripper_base_link": 0.009,
}
OPEN_FINGERS = {"right_finger_tip_joint": -0.1, "left_finger_tip_joint": -0.1}
BETWEEN_SAMPLES = 0.001  # m added to each radius, for the surface between two sampled points
random = np.random.default_rng(0)


def link_hulls(path: Path) -> dict[str, list[ConvexHull]]:
    """The hulls of each link in that link's frame, with the fingers counted as part of the gripper."""
    robot = ET.parse(path).getroot()
    for mesh in robot.iter("mesh"):
        mesh.set("filename", str(path.resolve().parent / mesh.attrib["filename"]))
    ET.SubElement(ET.SubElement(robot, "mujoco"), "compiler", fusestatic="false", strippath="false")
    model = mujoco.MjModel.from_xml_string(ET.tostring(robot, encoding="unicode"))
    data = mujoco.MjData(model)
    for joint, angle in OPEN_FINGERS.items():
        data.joint(joint).qpos = angle
    mujoco.mj_kinematics(model, data)
    hulls: dict[str, list[ConvexHull]] = {link: [] for link in SPARE}
    for geom in range(model.ngeom):
        name = model.body(model.geom_bodyid[geom]).name
        link = name if name in SPARE else "gripper_base_link"
        first = model.mesh_vertadr[model.geom_dataid[geom]]
        count = model.mesh_vertnum[model.geom_dataid[geom]]
        in_world = model.mesh_vert[first : first + count] @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]
        hulls[link].append(ConvexHull((in_world - data.body(link).xpos) @ data.body(link).xmat.reshape(3, 3)))
    return hulls


def depth(hulls: list[ConvexHull], points: np.ndarray) -> np.ndarray:
    """How far inside the hulls each point is, m."""
    return np.max([-(points @ hull.equations[:, :3].T + hull.equations[:, 3]).max(axis=1) for hull in hulls], axis=0)


def surface(hull: ConvexHull, count: int) -> np.ndarray:
    corners = hull.points[hull.simplices]
    area = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    faces = corners[random.choice(len(area), count, p=area / area.sum())]
    inside_faces = np.einsum("nc,ncx->nx", random.dirichlet([0.5] * 3, count), faces)  # favours the edges
    return np.vstack([hull.points[hull.vertices], inside_faces])


def fit(hulls: list[ConvexHull], spare: float) -> np.ndarray:
    """Few spheres (x, y, z, radius) that cover the hulls: a greedy cover, then thinned out by local search."""
    points = np.vstack([surface(hull, 12_000 // len(hulls)) for hull in hulls])
    centres = random.uniform(points.min(axis=0), points.max(axis=0), (60_000, 3))
    inside = depth(hulls, centres)
    centres = centres[inside > 0]
    inside = inside[inside > 0]
    apart = cdist(centres[:8000], centres[:8000]).astype(np.float32)
    swallowed = (apart + inside[:8000, None] < inside[None, :8000] + 0.001) & (inside[:8000, None] < inside[:8000])
    keep = np.flatnonzero(~swallowed.any(axis=1))
    centres = centres[keep]
    radii = inside[keep] + spare - BETWEEN_SAMPLES
    covers = (cdist(centres, points) <= radii[:, None]).astype(np.float32)
    chosen: list[int] = []
    best = list(range(len(centres)))
    for _ in range(400):
        while (bare := covers[chosen].sum(axis=0) == 0).any():
            gain = covers[:, bare].sum(axis=1)
            if not gain.any():
                raise SystemExit("Some of the surface is out of every sphere's reach: allow more to spare.")
            chosen.append(int(np.argmax(gain * random.uniform(0.9, 1, len(gain)))))
        if len(chosen) <= len(best):
            best = chosen
        nearest_first = np.argsort(np.linalg.norm(centres[best] - centres[random.choice(best)], axis=1))
        chosen = [best[index] for index in nearest_first[random.integers(2, 6) :]]
    return np.column_stack([centres[best], radii[best] + BETWEEN_SAMPLES])


if __name__ == "__main__":
    for link, hulls in link_hulls(Path(sys.argv[1])).items():
        print(f"<!-- {link} -->")
        for x, y, z, radius in sorted(fit(hulls, SPARE[link]).tolist()):
            origin = f'<origin xyz="{x:.4f} {y:.4f} {z:.4f}"/>'
            sphere = f'<sphere radius="{radius:.4f}"/>'
            print(f"<collision>{origin}<geometry>{sphere}</geometry></collision>", flush=True)
