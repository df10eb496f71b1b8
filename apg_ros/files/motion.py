"""A recorded motion, and its CSV file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from apg_ros.files.atomic import write_atomically


@dataclass(eq=False)
class Motion:
    """One row a control tick."""

    times: list[float] = field(default_factory=list)  # s
    poses: list[np.ndarray] = field(default_factory=list)  # rad, as measured
    commands: list[np.ndarray] = field(default_factory=list)  # rad/s
    verdicts: list[int] = field(default_factory=list)  # the guard's: 0 passed, 1 bent, 2 braked
    closures: list[float] = field(default_factory=list)  # the gripper's, as measured: 0 open, 1 closed
    model_errors: list[float] = field(default_factory=list)  # rad, half a second ahead
    contacts: set[str] = field(default_factory=set)  # by the arm's own account
    fault: str = ""  # the error that ended it, if one did
    trouble: str = ""  # why it was refused or cut short, if it was
    gaps: list[float] = field(default_factory=list)  # m; only of a job, whose world changes as it goes
    kept: float | None = None  # share of the clear part of a repeating policy's own motion

    def add(
        self,
        time: float,
        pose: np.ndarray,
        command: np.ndarray,
        verdict: int = 0,
        model_error: float = 0,
        closure: float = 0,
    ) -> None:
        self.times.append(time)
        self.poses.append(pose)
        self.commands.append(command)
        self.verdicts.append(verdict)
        self.closures.append(closure)
        self.model_errors.append(model_error)

    def trim(self) -> None:
        """Drop a last row that an interruption left half added."""
        for column in self.times, self.poses, self.commands, self.verdicts, self.closures, self.gaps:
            del column[len(self.model_errors) :]

    def save(self, file: Path, joints: Sequence[str]) -> None:
        """``joints`` are the names for the header."""
        header = ["time", *joints, *(f"{joint}_command" for joint in joints), "guard", "model_error", "gripper"]
        times = np.array(self.times) - self.times[0]
        table = np.column_stack(
            [times, self.poses, self.commands, self.verdicts, self.model_errors, self.closures]
        ).round(7)
        write_atomically(file, "".join(",".join(map(str, row)) + "\n" for row in [header, *table.tolist()]).encode())
