"""One run: a method on a scene with a seed."""

import hashlib
import time
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from apg_ros.arm.robot import TICK
from apg_ros.backends.simulators import open_simulator
from apg_ros.bench.methods import FREE, load
from apg_ros.bench.original import keep_to_original
from apg_ros.bench.scoring import Score, judged, own_score
from apg_ros.errors import ArmError, InputError
from apg_ros.experiments.assignment import Assignment
from apg_ros.files.atomic import write_atomically
from apg_ros.files.motion import Motion
from apg_ros.files.output import numbered, refuse_foreign
from apg_ros.files.scene import load_scene
from apg_ros.policy.policy import Policy
from apg_ros.reach.situation import Situation, situation_of
from apg_ros.settings import Configuration

PACKAGE = Path(__file__).resolve().parent.parent


def digest(*files: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


@dataclass(frozen=True)
class Setup:
    """What all the runs in one folder share. Paths are absolute, since other machines may use them."""

    out: Path
    policy: Path
    judge: Path | None
    configuration: Configuration
    budget: int  # episodes

    def fingerprint(self) -> dict[str, Any]:
        """All that a result depends on, apart from its method, scene and seed."""
        return {
            "the code of apg_ros": digest(*sorted(PACKAGE.rglob("*.py"))),
            "--policy": Policy(self.policy).identity,
            "--judge": digest(self.judge) if self.judge else None,
            "--episodes": self.budget,
        } | {parameter.name: str(parameter.value) for parameter in self.configuration.parameters()}


@dataclass(frozen=True)
class Run:
    method: str
    scene: Path
    seed: int

    def folder(self, out: Path) -> Path:
        return out / "runs" / self.method / self.scene.stem / f"seed_{self.seed}"


@dataclass
class Result:
    method: str
    scene: str
    seed: int
    scene_digest: str
    trials: list[Score] = field(default_factory=list)
    episodes: list[Score] = field(default_factory=list)  # made to learn
    motion: float = 0.0  # s of those episodes
    wall_time: float = 0.0  # s to adapt
    cpu_time: float = 0.0  # s
    ticks: list[int] = field(default_factory=list)  # µs, in the trials
    until_moving: list[float] = field(default_factory=list)  # s of computing before each trial's motion began
    computing: list[float] = field(default_factory=list)  # s of that and of all on the way
    model_errors: list[float] = field(default_factory=list)  # rad half a second ahead, each trial's mean
    departures: list[float] = field(default_factory=list)  # m from the policy's own path, in each original case
    originals: list[Score] = field(default_factory=list)
    fault: str = ""  # the first one; trials that it prevented count as unsolved


def perform(setup: Setup, fingerprint: dict[str, Any], run: Run) -> Result:
    """Learn the scene, move once from each trial, and score every motion. The motions are kept in the run's folder."""
    if setup.fingerprint() != fingerprint:
        raise InputError("a worker's apg_ros, policy or judge is not the one that the benchmark began with")
    cell = setup.configuration.settings.cell
    method = load(run.method)
    scene = load_scene(run.scene, cell=cell)
    if scene.job and not (len(scene.job) == 1 and scene.job[0].task.endless):
        raise InputError(
            f"{run.scene}: steps: the benchmark compares reaches and skills; try a job with 'apg adapt' and 'apg run'"
        )
    folder = run.folder(setup.out)
    result = Result(run.method, run.scene.stem, run.seed, digest(run.scene))
    scene_file = run.scene
    for name in *numbered(folder, "episodes/{:04}.csv"), *numbered(folder, "trials/{:04}.csv"):
        (folder / name).unlink()  # an interrupted run left it
    if run.method == FREE:
        scene = replace(scene, obstacles=(), orientation=None)
        scene_file = folder / "scene.yaml"
        write_atomically(scene_file, yaml.dump({"start": scene.start.tolist(), "goal": scene.goal.tolist()}).encode())
    configuration = setup.configuration.changed(method.changes)
    starts = scene.trials or (scene.start,)
    situation = situation_of(scene, method.policy(setup.policy), configuration.settings)
    trials = []
    with closing(open_simulator("mujoco", scene.obstacles, configuration.sim, cell)) as arm:
        assignment = Assignment(arm, situation, scene.start, scene.start_spread, run.seed, setup.budget)
        try:
            wall = time.perf_counter()
            cpu = time.process_time()
            try:
                drive = method.learn(assignment)
            finally:
                result.wall_time = time.perf_counter() - wall
                result.cpu_time = time.process_time() - cpu
            for start in starts:
                trials.append(drive(arm, situation, start))
            result.ticks = [round(1e6 * tick) for tick in assignment.ticks]
            result.until_moving = [each.until_moving for each in assignment.computing]
            result.computing = [each.in_all for each in assignment.computing]
            if method.claims_original and not (situation.task.exact or situation.task.endless):
                random = np.random.default_rng([run.seed, int(result.scene_digest, 16)])
                for distance, score in keep_to_original(drive, scene, situation.policy, configuration, random):
                    result.departures.append(distance)
                    result.originals.append(score)
        except ArmError as error:
            result.fault = str(error)
    faults = [motion.fault for motion in (*assignment.episodes, *trials) if motion.fault]
    result.fault = result.fault or next(iter(faults), "")
    motions = {"episodes": assignment.episodes, "trials": trials}
    scores = _save_and_score(setup.judge, situation, scene_file, folder, motions)
    result.episodes = scores[: len(assignment.episodes)]
    result.trials = scores[len(assignment.episodes) :]
    result.trials += [Score(False, None, False)] * (len(starts) - len(trials))
    result.motion = TICK * sum(len(motion.times) for motion in assignment.episodes)
    result.model_errors = [float(np.mean(motion.model_errors)) for motion in trials if any(motion.model_errors)]
    return result


def _save_and_score(
    judge: Path | None, situation: Situation, scene_file: Path, folder: Path, motions: dict[str, list[Motion]]
) -> list[Score]:
    files = {
        folder / kind / f"{number:04}.csv": motion
        for kind, listed in motions.items()
        for number, motion in enumerate(listed, 1)
    }
    for file, motion in files.items():
        refuse_foreign(file)
        motion.save(file, situation.robot.joints)
    if judge:
        return judged(judge, scene_file, list(files))
    return [own_score(situation, motion) for motion in files.values()]
