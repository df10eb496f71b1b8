"""What a command keeps of the arm's motions: each one's file as soon as it ends, and a report however things end."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from apg_ros.adaptation.detours import Detours
from apg_ros.adaptation.store import FILE_NAME, save_adapter
from apg_ros.dynamics.model import nominal_fit, response_of
from apg_ros.files.motion import Motion
from apg_ros.files.output import OutputFolder, numbered, output_folder
from apg_ros.policy.policy import Policy
from apg_ros.reach.assessment import Assessment, assess
from apg_ros.reach.situation import Situation
from apg_ros.report.forecasts import best_attempt, unguarded_policy
from apg_ros.report.reach import Story, write_report
from apg_ros.tasks.step import Step


@dataclass
class Recording:
    folder: OutputFolder
    situation: Situation
    kind: str  # of motion: episode or trial
    response: np.ndarray  # the model of the arm, for the report's forecast
    motions: dict[str, Motion] = field(default_factory=dict)
    outcomes: list[Assessment] = field(default_factory=list)
    curve: ArrayLike = ()
    summary: str = ""
    attempts: Detours | None = None  # if learning failed before the arm moved, the detours that came nearest

    def keep(self, motion: Motion) -> None:
        number = len(self.motions) + 1
        file = self.folder.path / _pattern(self.kind).format(number)
        self.motions[file.stem] = motion
        try:
            motion.save(file, self.situation.robot.joints)
        finally:  # a full disk must not hide a contact
            self.outcomes.append(assess(self.situation, motion))
            print(f"{self.kind} {number}: {self.outcomes[-1]}", flush=True)

    def conclude(self, summary: str) -> None:
        self.summary = summary
        print(summary, flush=True)

    def write_report(self, file: Path, scene_name: str, steps: Sequence[Step], start: np.ndarray) -> None:
        situation = self.situation
        before = unguarded_policy(situation, self.response, start)
        attempt = None if self.attempts is None else best_attempt(situation, self.response, self.attempts, start)
        notes = [
            f"{self.summary[0].upper()}{self.summary[1:]}.",
            f"The policy alone was run in the model, not on the arm{', to the first goal' if len(steps) > 1 else ''}.",
        ]
        write_report(file, Story(scene_name, situation, steps, before, self.motions, attempt, self.curve, notes))
        print(f"report: {file}", flush=True)


@contextmanager
def recording(
    out: Path,
    kind: str,
    most: int,
    report: str,
    scene_file: Path,
    steps: Sequence[Step],
    situation: Situation,
    start: np.ndarray,
) -> Iterator[Recording]:
    """Hold ``out`` for up to ``most`` motions of a ``kind``, and write the file ``report`` on every way out.

    An earlier command's results are only deleted if this one ends without an error, with every motion solved.
    """
    with output_folder(out, [report, *numbered(out, _pattern(kind), most)]) as folder:
        folder.clear()
        record = Recording(folder, situation, kind, response_of(nominal_fit(situation.robot)))
        try:
            yield record
        except BaseException as error:
            record.summary = record.summary or f"ended early: {str(error) or 'interrupted'}"
            raise
        finally:
            record.write_report(out / report, scene_file.name, steps, start)
        if all(outcome.solved for outcome in record.outcomes):
            folder.ended_well()


@contextmanager
def ending_as_adapter(out: Path, policy: Policy) -> Iterator[None]:
    """However the work ends, ``out`` is then an adapter, if only an empty one."""
    try:
        yield
    finally:
        if not (out / FILE_NAME).exists():
            save_adapter(out, (), nominal_fit(policy.robot), policy)


def _pattern(kind: str) -> str:
    return f"{kind}s/{kind}_{{:04}}.csv"
