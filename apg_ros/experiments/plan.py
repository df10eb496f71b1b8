"""What one run is to do, and the settings of Algorithm 1 as printed."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from apg_ros.experiments.curve import Run
from apg_ros.files.document import Entry
from apg_ros.learning.replay import ReplaySettings

PAPER_SETTINGS = "config/paper.yaml"
# For each experiment, the episodes that the paper reports, and our target for the default.
EPISODES = {"cartpole-lqr": (150, 30), "cartpole-rl": (200, 40), "lunar-lander": (400, 80), "arm": (100, 3)}


@dataclass(frozen=True)
class Printed:
    replay: ReplaySettings
    noise: float  # of the exploration: a share of the actions' half range, or rad/s on the arm


def load_printed(file: Path, section: str) -> Printed:
    sections = Entry.read(file).mapping([section], [*EPISODES, "ideal-arm"])
    keys = sections[section].mapping(
        ["discount", "actor_rate", "critic_rate", "batch", "capacity", "optimiser", "actor_at", "noise"]
    )
    replay = ReplaySettings(
        discount=keys["discount"].number(0.01, 0.9999),
        actor_rate=keys["actor_rate"].number(0, 1000),
        critic_rate=keys["critic_rate"].number(0, 1000),
        batch=round(keys["batch"].number(1, 10_000)),
        capacity=round(keys["capacity"].number(1, 1e6)),
        adam=keys["optimiser"].choice(["descent", "adam"]) == "adam",
        recompute=keys["actor_at"].choice(["stored", "present"]) == "present",
    )
    return Printed(replay, keys["noise"].number(0, 2))


@dataclass(frozen=True)
class Plan:
    run: Run  # to be filled in
    most: int  # episodes
    printed: Printed | None  # None for the default

    def episodes(self) -> Iterator[int]:
        """Numbers from 1, until twice the target count has passed and the run has converged, or ``most``."""
        for episode in range(1, self.most + 1):
            yield episode
            if episode % 10 == 0:
                print(f"after {episode} episodes the added cost is {self.run.scores[-1].added:.4g}", flush=True)
            if episode >= 2 * EPISODES[self.run.experiment][1] and self.run.converged() is not None:
                return
