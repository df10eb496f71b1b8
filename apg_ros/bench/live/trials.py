"""Scores what a cell recorded against the true obstacles, and sums it up."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from apg_ros.arm.geometry import clearance
from apg_ros.arm.robot import TICK, Robot
from apg_ros.arm.world import build_world
from apg_ros.bench.live.cases import Case
from apg_ros.bench.live.record import Record
from apg_ros.bench.scoring import judged, own_score
from apg_ros.bench.table import at, share
from apg_ros.files.atomic import write_atomically
from apg_ros.files.motion import Motion
from apg_ros.files.output import refuse_foreign
from apg_ros.policy.policy import Policy
from apg_ros.reach.assessment import FAR
from apg_ros.reach.situation import situation_of
from apg_ros.settings import Settings

PUSH = 1e-5  # m that the arm's own motion must deepen an overlap by, in a tick, to count as moving into it


@dataclass(frozen=True)
class Trial:
    solved: bool
    arrival: float | None  # s from the goal's message
    unsafe: bool  # it touched something, or was touched, or broke a limit
    moved_into: bool
    trainings: int
    command_gaps: list[float]  # ms between two commands
    learning_ticks: list[float]  # ms
    report_rate: float  # Hz at which the obstacles were really sent
    memory: float  # MB
    load: float  # the machine's, over the last minute
    said: list[tuple[float, str]]


def score(
    case: Case, record: Record, policy: Policy, file: Path, judge: Path | None, memory: float, load: float
) -> Trial:
    """Also writes the motion and the scene beside ``file``. A judge sees all but the moving obstacle."""
    motion = Motion()
    times = list[float]()
    sent, commands = (np.array(column) for column in zip(*record.commands, strict=True))
    for time, reading in record.states:
        if not times or reading.time - motion.times[-1] > 0.8 * TICK:
            motion.add(reading.time, reading.position, commands[max(int(np.searchsorted(sent, time)) - 1, 0)])
            times.append(time - record.began)
    scene_file = file.with_suffix(".yaml")
    motion_file = file.with_suffix(".csv")
    refuse_foreign(motion_file)
    write_atomically(scene_file, yaml.safe_dump(case.document, default_flow_style=None).encode())
    motion.save(motion_file, policy.robot.joints)
    if judge:
        (verdict,) = judged(judge, scene_file, [motion_file])
    else:
        verdict = own_score(situation_of(case.scene, policy, Settings()), motion)
    touched, moved_into = contacts(policy.robot, case, np.array(times), np.array(motion.poses))
    # The arm's own time falls behind when this process stalls, and the wait is real all the same.
    own_times = np.array(motion.times) - motion.times[0]
    return Trial(
        solved=verdict.solved and not touched,
        arrival=None if verdict.arrival is None else float(np.interp(verdict.arrival, own_times, times)),
        unsafe=verdict.unsafe or touched,
        moved_into=moved_into,
        trainings=record.trainings,
        command_gaps=(1e3 * np.diff(sent)).round(1).tolist(),
        learning_ticks=(1e3 * np.array(record.learning_ticks)).round(2).tolist(),
        report_rate=record.reports / times[-1],
        memory=memory,
        load=load,
        said=[(round(time - record.began, 2), words) for time, words in record.said],
    )


def contacts(robot: Robot, case: Case, times: np.ndarray, poses: np.ndarray) -> tuple[bool, bool]:
    """Whether the collision spheres ever overlapped anything, and whether the arm's own motion deepened an overlap."""
    touched = moved_into = False
    still = build_world(robot, case.scene.obstacles)
    for index in range(1, len(times)):
        world = build_world(robot, case.obstacles(times[index])) if case.mover else still
        before, after = clearance(world, poses[index - 1 : index + 1], FAR)[0].tolist()
        touched = touched or after < 0
        moved_into = moved_into or after < min(before - PUSH, 0)
    return touched, moved_into


def figures(trials: Sequence[Trial]) -> dict[str, str]:
    gaps = [gap for trial in trials for gap in trial.command_gaps]
    arrivals = [trial.arrival for trial in trials if trial.solved and trial.arrival is not None]
    return {
        "Solved": share([trial.solved for trial in trials]),
        "Arrival, median, s": at(50, arrivals, ".1f"),
        "Contacts or broken limits": str(np.count_nonzero([trial.unsafe for trial in trials])),
        "Moved into": str(np.count_nonzero([trial.moved_into for trial in trials])),
        "Trials with learning": str(np.count_nonzero([trial.trainings for trial in trials])),
        "Commands, Hz": f"{1e3 / np.mean(gaps):.1f}",
        "Gap, 99%, ms": at(99, gaps, ".0f"),
        "Gap, worst, ms": at(100, gaps, ".0f"),
        "Tick while learning, 99%, ms": at(99, [tick for trial in trials for tick in trial.learning_ticks], ".1f"),
        "Obstacles, Hz": f"{np.mean([trial.report_rate for trial in trials]):.1f}",
        "Memory, MB": at(100, [trial.memory for trial in trials], ".0f"),
        "Load": at(50, [trial.load for trial in trials], ".1f"),
    }
