"""What a run measures, and the one meaning of "converged"."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from apg_ros.files.atomic import write_atomically

IN_A_ROW = 3  # scores that must pass, one episode after another


@dataclass(frozen=True)
class Score:
    original: float  # the original task's cost
    added: float  # the added task's, 0 at best
    passed: bool  # whether every test start met the experiment's criterion


@dataclass
class Run:
    """Score n is that of the policy after n episodes."""

    experiment: str
    method: str
    seed: int
    scores: list[Score] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)  # real ones by each score
    pretraining_steps: int = 0  # real ones spent on the original task, if it was trained here
    cut_short: str = ""  # why, if it was
    # Rows of a number of updates, the mean of L₂ since the last row, and the least squared gradient norm so far.
    updates: list[list[float]] = field(default_factory=list)
    model_errors: dict[str, float] = field(default_factory=dict)

    def add(self, score: Score, steps: int) -> None:
        self.scores.append(score)
        self.steps.append(steps)

    def converged(self) -> int | None:
        """The first episode of the first run of passes, if there is one."""
        passes = "".join("+" if score.passed else "-" for score in self.scores)
        return passes.index("+" * IN_A_ROW) if "+" * IN_A_ROW in passes else None

    def save(self, folder: Path) -> None:
        lines = ["episode,original_cost,added_cost,real_steps,passed"]
        for episode, (score, steps) in enumerate(zip(self.scores, self.steps, strict=True)):
            lines.append(f"{episode},{score.original:.6g},{score.added:.6g},{steps},{score.passed:d}")
        write_atomically(folder / "curve.csv", "\n".join([*lines, ""]).encode())
        write_atomically(folder / "run.json", json.dumps(asdict(self)).encode())

    @classmethod
    def load(cls, file: Path) -> "Run":
        values = json.loads(file.read_bytes())
        return cls(**values | {"scores": [Score(**score) for score in values["scores"]]})

    def __str__(self) -> str:
        episode = self.converged()
        last = self.scores[-1]
        if episode is None:
            outcome = f"not converged in {len(self.scores) - 1} episodes ({self.steps[-1]} real steps)"
        else:
            later = [score.passed for score in self.scores[episode:]]
            outcome = (
                f"converged after {episode} episodes ({self.steps[episode]} real steps), "
                f"and passed {later.count(True)} of the {len(later)} tests from then on"
            )
        notes = [
            f"{self.experiment}, {self.method}, seed {self.seed}: {outcome}",
            f"at the end the original cost is {last.original:.4g} and the added cost {last.added:.4g}",
        ]
        if self.pretraining_steps:
            notes.append(f"the original policy took {self.pretraining_steps} real steps before that")
        if self.cut_short:
            notes.append(self.cut_short)
        return "; ".join(notes)
