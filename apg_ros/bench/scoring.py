"""Scores recorded motions, by the product's own ``assess`` or by an outside judge."""

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from apg_ros.errors import InputError
from apg_ros.files.motion import Motion
from apg_ros.reach.assessment import assess
from apg_ros.reach.situation import Situation


@dataclass(frozen=True)
class Score:
    solved: bool
    arrival: float | None  # s
    unsafe: bool  # it touched something, or broke a limit
    kept: float | None = None  # of a skill: the share of the clear part of the policy's own motion


def own_score(situation: Situation, motion: Motion) -> Score:
    """The simulator itself keeps to the speed and acceleration limits, so only the joints' range can be broken."""
    outcome = assess(situation, motion)
    broken = bool((np.abs(motion.poses) > situation.robot.position_limit).any())
    return Score(
        outcome.solved and not broken,
        None if situation.task.endless else outcome.arrival,
        bool(outcome.contacts) or broken,
        motion.kept,
    )


def judged(judge: Path, scene: Path, motions: Sequence[Path]) -> list[Score]:
    """Run ``judge SCENE MOTION...``, which prints a line of JSON for each motion."""
    if not motions:
        return []
    ran = subprocess.run([sys.executable, judge, scene, *motions], capture_output=True, text=True, check=False)
    try:
        verdicts = [json.loads(line) for line in ran.stdout.splitlines()]
        scores = [
            Score(
                bool(one["solved"]),
                one.get("arrival"),
                one["clearance"] <= 0 or bool(one["broken_limits"]),
                one.get("kept"),
            )
            for one in verdicts
        ]
    except (ValueError, KeyError, TypeError):
        scores = []
    if len(scores) != len(motions):
        said = (ran.stderr.strip() or ran.stdout.strip() or "nothing").splitlines()[-1][:300]
        raise InputError(
            f"--judge: '{judge}' must print a line of JSON for each motion, with solved, arrival, clearance and "
            f"broken_limits; on '{scene}' it said: {said}"
        )
    return scores
