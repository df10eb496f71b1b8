"""Whether the arm has room at its goal in any posture at all, however it might get there."""

import numpy as np

from apg_ros.arm.gaps import narrowest
from apg_ros.arm.geometry import METRES_PER_RADIAN, clearance, crowding, is_clear
from apg_ros.arm.kinematics import POSITION
from apg_ros.arm.least_squares import LevenbergMarquardt, Quadratic
from apg_ros.arm.world import ITS_LIMIT
from apg_ros.reach.situation import Situation

NEARBY = 12  # guesses round a likely posture
ANYWHERE = 300  # guesses all over
FINALISTS = 60  # the best of those, which are searched further
SLACK = 0.001  # m that the search aims beyond what it needs, and that it forgives
STIFFNESS = 1 / 0.002**2  # per m², of the tool's being too far from the goal


def lack_of_room(situation: Situation, start: np.ndarray, likely: np.ndarray, tolerance: float) -> str:
    """What is lacking for the tool to be within ``tolerance`` m of the goal; empty once a posture is found.

    ``likely`` is a posture to try first, which nearly always settles it. Obstacles that move are left out.
    """
    situation = situation.without_movers()
    world = situation.world
    random = np.random.default_rng(0)
    # The guard lets an arm that starts inside its margin stay that near.
    needed = max(clearance(world, start[None], situation.settings.guard.margin)[0][0], 0.0)
    search = _Search(situation, needed, tolerance)
    around_likely = likely + random.normal(0, 0.4, (NEARBY, len(start)))
    if search.succeeds(np.vstack([start, likely, around_likely]), iterations=10):
        return ""
    nearby = search.poses
    if search.succeeds(_anywhere(situation, random), iterations=20):
        return ""
    if search.succeeds(np.vstack([nearby, search.poses[:FINALISTS]]), iterations=40):
        return ""
    goal = situation.task.position.round(3).tolist()
    best = search.poses[0]
    distance = situation.distance(best[None])[0]
    gap, names = narrowest(situation.robot, world, situation.obstacles, best, needed)
    if situation.task.exact and len(holding := situation.task.end_poses(world, -np.inf, random)):
        best = holding[clearance(world, holding, needed)[0].argmax()]
        gap, names = narrowest(situation.robot, world, situation.obstacles, best, needed)
        return f"there is no room at the goal {goal}: even in the best posture, {_lack(needed - gap, names)}"
    if not names or distance > tolerance + 5 * SLACK:
        nearest = f"the tool comes no nearer than {1000 * distance:.0f} mm"
        miss = f"at best it ends {situation.explain(best)}" if situation.task.exact else nearest
        return f"the goal {goal} is out of the arm's reach: {miss}"
    lacking = needed - gap + max(distance - tolerance, 0)
    return (
        f"there is no room at the goal {goal}: even in the best posture, {_lack(lacking, names)}, "
        f"and that with the tool {1000 * tolerance:.0f} mm short of the goal"
    )


def roomy_postures(situation: Situation, start: np.ndarray, gap: float, random: np.random.Generator) -> np.ndarray:
    """For a goal at which no posture keeps ``gap`` m clear: those that do, by making use of its tolerance."""
    situation = situation.without_movers()
    likely = np.vstack([start, situation.task.end_poses(situation.world, -np.inf, random)[:FINALISTS]])
    for share in 0.5, 0.95:
        search = _Search(situation, gap, share * situation.tolerance)
        for guesses in likely, _anywhere(situation, random):
            if search.succeeds(guesses, iterations=30):
                return search.poses[:1]
    return likely[:0]


def _anywhere(situation: Situation, random: np.random.Generator) -> np.ndarray:
    """Guesses all over. An exact task is fulfilled in so few postures that those are the place to begin."""
    world = situation.world
    limit = world.limits[POSITION]
    guesses = random.uniform(-limit, limit, (ANYWHERE, len(limit)))
    if not situation.task.exact:
        return guesses
    return np.vstack([situation.task.end_poses(world, -np.inf, random), guesses])[:FINALISTS]


def _lack(lacking: float, names: str) -> str:
    if names.endswith(ITS_LIMIT):
        return f"{lacking / METRES_PER_RADIAN:.3f} rad are lacking between {names} (with guard.margin)"
    return f"{1000 * lacking:.0f} mm are lacking between {names} (with guard.margin)"


class _Search:
    """From many guesses at once, for a posture with the tool near the goal and every gap wide enough."""

    def __init__(self, situation: Situation, needed: float, tolerance: float) -> None:
        self._situation = situation
        self._needed = needed
        self._tolerance = tolerance
        # The postures that the last search found or, if it failed, where its guesses ended, best first; rad.
        self.poses = np.empty((0, situation.robot.joint_count))

    def succeeds(self, guesses: np.ndarray, iterations: int) -> bool:
        solver = LevenbergMarquardt(self._evaluate, guesses, damping=100.0)
        for _ in range(iterations):
            poses = solver.best.points
            near = poses[self._situation.distance(poses) < self._tolerance]
            self.poses = near[is_clear(self._situation.world, near, self._needed - SLACK)]
            if len(self.poses):
                return True
            solver.step()
        self.poses = solver.best.points[solver.best.costs.argsort()]
        return False

    def _evaluate(self, poses: np.ndarray) -> Quadratic:
        """The cost of crowding and of being beyond the tolerance, once the poses are within the joint limits."""
        world = self._situation.world
        poses = poses.clip(-world.limits[POSITION], world.limits[POSITION])
        cost, gradient, hessian = crowding(world, poses, np.zeros(len(poses)), self._needed + SLACK)

        error, jacobians = self._situation.task.residual(world, poses)
        distance = np.linalg.norm(error, axis=1) + 1e-9
        excess = np.maximum(distance - max(self._tolerance - 2 * SLACK, 0), 0)
        slope = ((error / distance[:, None])[:, None] @ jacobians)[:, 0]  # of the distance
        # The curvature of half the squared excess, along the error and across it.
        along = slope[:, :, None] * slope[:, None]
        along[excess == 0] = 0
        across = (jacobians.transpose(0, 2, 1) @ jacobians - along) * (excess / distance)[:, None, None]
        return Quadratic(
            poses,
            cost + STIFFNESS * excess**2,
            gradient + 2 * STIFFNESS * excess[:, None] * slope,
            hessian + 2 * STIFFNESS * (along + across),
        )
