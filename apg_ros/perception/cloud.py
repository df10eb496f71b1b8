"""The map of all that the depth cameras have seen. A voxel stays until there is evidence that it has gone."""

from dataclasses import dataclass

import numpy as np

from apg_ros.arm.kinematics import World
from apg_ros.arm.robot import Robot
from apg_ros.errors import InputError
from apg_ros.perception.boxes import Cover
from apg_ros.perception.own_points import AROUND, distances_to_arm, misplacement
from apg_ros.perception.pose_history import STANDING
from apg_ros.perception.rays import seen_through
from apg_ros.perception.voxels import NEIGHBOURHOOD, NOISE, RANGE, VOXEL, is_spray, table_ceiling, thin, within

BESIDE = 0.04  # m beyond the arm's own points in which a voxel may be one of them, seen at the wrong moment
LASTING = 4  # frames in a row that such a voxel, or one at the fringe of a known surface, must be seen to be remembered
DISAGREEMENT = 1.5  # times the error of calibration by which two views of one thing may differ
PROBES = 0.08 * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])  # m from a voxel: where the table must show on every side
PROBE_RADIUS = 0.055  # m: at any angle, one probe then lies wholly behind a wall through the voxel
NOBODY = -1


def _record_type(joint_count: int) -> np.dtype:
    """What is known of one voxel."""
    fields = [
        ("cell", int),
        ("position", float, 3),  # m in base_link
        ("camera", int),  # the last to see it,
        ("viewpoint", float, 3),  # from here, m, or NaN,
        ("pose", float, joint_count),  # with the arm like this, rad
        ("visible", bool),  # to that camera, in its latest frame
        ("frames", int),  # in a row that it was seen in; at LASTING it is remembered
        ("doubter", int),  # the camera that saw through it in its latest frame
        ("box", int),
    ]
    return np.dtype(fields, align=True)


@dataclass(frozen=True)
class Sighting:
    """One frame from one camera."""

    camera: int
    points: np.ndarray  # (n, 3) m in base_link, all measured
    viewpoint: np.ndarray | None  # where the camera was, if that is known
    poses: np.ndarray  # (n, joints) rad: the arm was at one of these


class CloudMap:
    def __init__(self, robot: Robot) -> None:
        self._voxels = np.zeros(0, _record_type(robot.joint_count))
        self.cover = Cover(robot)

    def update(self, sighting: Sighting, arm: World, table: float, error: float) -> None:
        """Take in a frame whose points may be ``error`` m off. Raises ``InputError`` if they are plainly further."""
        solid = sighting.points[:, 2] > table_ceiling(sighting.points[:, 2], table, error)
        cells, positions = thin(sighting.points[solid])
        own = max(error + NOISE, VOXEL)
        gaps = distances_to_arm(arm, sighting.poses, positions, AROUND + own)
        foreign = gaps >= own
        around = gaps < AROUND + error
        edge = foreign & (gaps < own + VOXEL)
        foreign[edge] = ~is_spray(positions[edge], positions[around], ~foreign[around])
        if np.ptp(sighting.poses, axis=0).max() < STANDING and (foreign & around).any():
            _check_calibration(arm, sighting.poses[0], positions[around & (positions[:, 2] > table + AROUND)], error)
        seen = _records(cells[foreign], positions[foreign], sighting)

        known = self._voxels
        _, before, again = np.intersect1d(known["cell"], seen["cell"], assume_unique=True, return_indices=True)
        seen["frames"][again] += known["frames"][before]
        seen["box"][again] = known["box"][before]
        unseen = np.delete(known, before)
        unseen = unseen[(unseen["frames"] >= LASTING) | (unseen["camera"] != sighting.camera)]
        # A surface wavers between neighbouring cells. Were those dropped, an edge of the view would eat its way along.
        unseen["visible"] &= unseen["camera"] != sighting.camera
        beside = within(unseen["position"], positions, VOXEL) & (unseen["frames"] >= LASTING)
        _note(unseen, beside, sighting)
        gone = _gone(unseen, sighting, solid, arm, error)
        kept = unseen[~gone]

        fresh = (seen["frames"] < LASTING) & (gaps[foreign] >= own + BESIDE)
        lasting = np.vstack([each["position"][each["frames"] >= LASTING] for each in (seen, kept)])
        fresh[fresh] = ~within(seen["position"][fresh], lasting, NEIGHBOURHOOD)
        seen["frames"][fresh] = LASTING
        voxels = np.concatenate([seen, kept])
        voxels["box"] = self.cover.update(voxels["position"].copy(), voxels["box"].copy(), unseen["box"][gone])
        self._voxels = voxels


def _check_calibration(arm: World, pose: np.ndarray, around: np.ndarray, error: float) -> None:
    if (off := misplacement(arm, pose, around)) > error + NOISE:
        raise InputError(
            f"it shows the arm about {100 * off:.0f} cm from where the arm is, and camera.error is {error:g} m;"
            " correct camera.pose or the camera's transform, or raise camera.error"
        )


def _records(cells: np.ndarray, positions: np.ndarray, sighting: Sighting) -> np.ndarray:
    records = np.zeros(len(cells), _record_type(sighting.poses.shape[1]))
    records["cell"] = cells
    records["position"] = positions
    records["frames"] = 1
    records["box"] = NOBODY
    _note(records, slice(None), sighting)
    return records


def _note(voxels: np.ndarray, which: np.ndarray | slice, sighting: Sighting) -> None:
    """Record that some voxels were seen."""
    voxels["camera"][which] = sighting.camera
    voxels["viewpoint"][which] = np.nan if sighting.viewpoint is None else sighting.viewpoint
    voxels["pose"][which] = sighting.poses[-1]
    voxels["visible"][which] = True
    voxels["doubter"][which] = NOBODY


def _gone(voxels: np.ndarray, sighting: Sighting, solid: np.ndarray, arm: World, error: float) -> np.ndarray:
    """Which voxels have gone: those seen through twice running, since one ray may be wrong, and those on the arm."""
    missed = ~voxels["visible"]
    empty = np.zeros(len(voxels), bool)
    if sighting.viewpoint is None:
        empty[missed] = _vanished(voxels[missed], sighting, solid)
    else:
        # From the same place a camera errs in the same way. The further it has moved, the more two views differ.
        moved = np.linalg.norm(voxels["viewpoint"][missed] - sighting.viewpoint, axis=1)
        slack = np.fmin(moved, DISAGREEMENT * error)
        empty[missed] = seen_through(voxels["position"][missed], slack, sighting.points, solid, sighting.viewpoint)
    gone = empty & (voxels["doubter"] != NOBODY)
    voxels["doubter"][voxels["doubter"] == sighting.camera] = NOBODY
    voxels["doubter"][empty] = sighting.camera
    return gone | (distances_to_arm(arm, sighting.poses[-1:], voxels["position"].copy(), VOXEL) < NOISE / 2)


def _vanished(voxels: np.ndarray, sighting: Sighting, solid: np.ndarray) -> np.ndarray:
    """What stands in for rays, when nobody knows where the camera is.

    A voxel must have vanished while the arm stood still, so the arm neither hid it nor carried the camera away. And the
    table must show all around its foot, so nothing else hides it, and it casts no shadow.
    """
    moved = np.abs(voxels["pose"] - sighting.poses[-1]).max(axis=1)
    vanished = (voxels["camera"] == sighting.camera) & (moved < STANDING)
    if vanished.any():
        ground = sighting.points[~solid, :2]
        ground = ground[(np.abs(ground) < RANGE + 0.2).all(axis=1)]
        probes = (voxels["position"][vanished, None, :2] + PROBES).reshape(-1, 2)
        shown = within(probes, ground[:: len(ground) // 20_000 + 1], PROBE_RADIUS)
        vanished[vanished] = shown.reshape(-1, len(PROBES)).all(axis=1)
    return vanished
