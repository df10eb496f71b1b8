import mujoco
import numpy as np
import pytest
import yaml
from scipy.spatial import ConvexHull
from support import SCENE

from apg_ros.arm.geometry import clearance, crowding
from apg_ros.arm.kinematics import pose_links, tool_position
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.world import Grip, build_world, describe_pair, world_after
from apg_ros.files.scene import load_scene
from apg_ros.settings import Configuration

ROBOT = gen3_lite()
BARE = build_world(ROBOT)
HOME = np.radians([[0, -16, 75, 0, -60, 0]])
MOST_SPARE = 0.014  # m


def poses(count, seed=0):
    return np.random.default_rng(seed).uniform(-2.3, 2.3, (count, 6))


def placed_spheres(world, q):
    """The leaves of the sphere tree, in base_link."""
    frames = np.zeros((8, 3, 4))
    pose_links(world.origins, q, frames)
    leaves = np.flatnonzero(world.skip == np.arange(len(world.skip)) + 1)
    frames = frames[np.searchsorted(world.roots, leaves, side="right") - 1]
    frames, spheres = frames[:-1], world.tree[leaves[:-1]]  # the last stands for the held object
    return np.einsum("nij,nj->ni", frames[..., :3], spheres[:, :3]) + frames[..., 3], spheres[:, 3]


def kinova_hulls(referee, q):
    referee.tool(q)
    model = referee.model
    data = referee.data
    for geom in np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_MESH):
        first = model.mesh_vertadr[model.geom_dataid[geom]]
        count = model.mesh_vertnum[model.geom_dataid[geom]]
        yield ConvexHull(model.mesh_vert[first:][:count] @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom])


def uncovered(world, referee):
    """How far the worst point of Kinova's hulls stands outside our spheres, m."""
    centres, radii = placed_spheres(world, HOME[0])
    random = np.random.default_rng(1)
    worst = -np.inf
    for hull in kinova_hulls(referee, HOME[0]):
        faces = hull.points[hull.simplices]
        shares = random.dirichlet(np.ones(3), (len(faces), 6))
        for points in np.array_split(np.vstack([hull.points[hull.vertices], *(shares @ faces)]), 10):
            worst = max(worst, (np.linalg.norm(points[:, None] - centres, axis=2) - radii).min(axis=1).max())
    return worst


def test_the_tool_is_where_kinova_says():
    tools = tool_position(BARE, np.vstack([np.zeros(6), HOME]))[0]
    assert tools == pytest.approx(np.array([[0.057, -0.010, 1.003], [0.439, 0.194, 0.449]]), abs=1e-3)


def test_kinematics_and_limits_agree_with_the_judge(judge):
    referee = judge.Judge({"goal": [0, 0, 0]})
    assert tool_position(BARE, poses(50))[0] == pytest.approx(np.array([referee.tool(q) for q in poses(50)]), abs=1e-5)
    assert ROBOT.position_limit == pytest.approx(judge.POSITION_LIMIT)
    assert ROBOT.speed_limit == pytest.approx(judge.SPEED_LIMIT)
    assert ROBOT.acceleration_limit == pytest.approx(judge.ACCELERATION_LIMIT)


def test_the_spheres_cover_kinovas_hulls(judge):
    assert uncovered(BARE, judge.Judge({"goal": [0, 0, 0]})) <= 0


def test_the_spheres_have_little_to_spare(judge):
    hulls = list(kinova_hulls(judge.Judge({"goal": [0, 0, 0]}), HOME[0]))
    centres, radii = placed_spheres(BARE, HOME[0])
    depths = np.max([-(centres @ hull.equations[:, :3].T + hull.equations[:, 3]).max(axis=1) for hull in hulls], axis=0)
    assert depths.min() > -2e-4
    assert (radii - depths).max() < MOST_SPARE


@pytest.mark.parametrize("angle", [0.1, 0.4, 0.85])
def test_closing_fingers_are_covered_too(judge, angle):
    referee = judge.Judge({"goal": [0, 0, 0]})
    for side in "left", "right":
        referee.data.joint(f"{side}_finger_bottom_joint").qpos = angle
        referee.data.joint(f"{side}_finger_tip_joint").qpos = -0.1 - 0.276 * angle
    assert uncovered(BARE, referee) > 0
    assert uncovered(build_world(ROBOT, grip=Grip(angle / 0.8)), referee) <= 0


def test_clearance_is_the_judges_or_a_little_less(judge, tmp_path):
    scene = yaml.safe_load(SCENE.read_text())
    scene["obstacles"] += [
        {"name": "ball", "shape": "sphere", "position": [-0.3, 0.3, 0.5], "radius": 0.1},
        {
            "name": "pole",
            "shape": "cylinder",
            "position": [-0.4, -0.3, 0.5],
            "radius": 0.04,
            "height": 0.5,
            "rpy": [0.4, 0.7, 1],
        },
    ]
    (tmp_path / "scene.yaml").write_text(yaml.safe_dump(scene))
    obstacles = load_scene(tmp_path / "scene.yaml").obstacles
    referee = judge.Judge(scene)
    ours, pairs = clearance(build_world(ROBOT, obstacles), poses(400), 0.06)
    theirs = np.minimum([referee.clearance(q)[0] for q in poses(400)], 0.06)
    both_links = np.array([pair >= 0 and describe_pair(ROBOT, pair, obstacles).count("_link") == 2 for pair in pairs])
    clear = theirs > 0
    assert 50 < clear.sum() < 350
    assert (ours[~clear] <= 0).all()
    assert (ours <= theirs + 1e-4)[clear].all()
    assert (ours >= theirs - MOST_SPARE * (1 + both_links))[clear].all()


def test_slopes_match_finite_differences():
    world = build_world(ROBOT, load_scene(SCENE).obstacles)
    q = poses(200)
    now = np.zeros(200)
    cost, gradient, _ = crowding(world, q, now, 0.05)
    jacobians = tool_position(world, q)[1]
    assert (cost > 0).sum() > 50
    for joint, nudge in enumerate(1e-6 * np.eye(6)):
        change = crowding(world, q + nudge, now, 0.05)[0] - crowding(world, q - nudge, now, 0.05)[0]
        assert gradient[:, joint] == pytest.approx(change / 2e-6, abs=0.01)
        moved = tool_position(world, q + nudge)[0] - tool_position(world, q - nudge)[0]
        assert jacobians[..., joint] == pytest.approx(moved / 2e-6, abs=1e-6)


def test_a_moving_obstacle_is_measured_where_it_will_be():
    ball = Obstacle("ball", "sphere", np.array([0.44, 0.7, 0.45]), np.full(3, 0.1), velocity=np.array([0, -0.1, 0]))
    world = build_world(ROBOT, [ball])
    gaps = clearance(world, HOME.repeat(2, axis=0), 0.05, np.array([0.0, 5.0]))[0]
    assert gaps[0] == 0.05
    assert gaps[1] < 0
    assert clearance(world_after(world, 5.0), HOME, 0.05)[0] == pytest.approx(gaps[1])


def test_a_tool_and_a_raised_table_count():
    down = np.array([[0, -0.5, 1.5, 1.57, 1.14, 0]])
    height = tool_position(BARE, down)[0][0, 2]
    assert clearance(BARE, down, 0.02)[1] == -1
    long_tool = {"cell.tool_size": [0.02, 0.02, 0.6], "cell.tool_offset": [0, 0, 0.3]}
    gaps, pairs = clearance(build_world(ROBOT, (), Configuration().changed(long_tool).settings), down, 0.02)
    assert gaps[0] < 0 < height
    assert describe_pair(ROBOT, pairs[0], ()) == "the held object and the table"
    raised = clearance(build_world(ROBOT, (), Configuration().changed({"cell.table_height": 0.1}).settings), down, 0.3)[
        0
    ]
    assert raised <= height - 0.1
