"""What one run is to do, and the settings of Algorithm 1 as printed."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from apg_ros.experiments.curve import Run, Score
from apg_ros.files.document import Entry
from apg_ros.learning.apg import Diverged
from apg_ros.learning.replay import ReplaySettings

PAPER_SETTINGS = "config/paper.yaml"
# For each experiment, the episodes that the paper reports, and our target for the default.
EPISODES = {"cartpole-lqr": (150, 30), "cartpole-rl": (200, 40), "lunar-lander": (400, 80), "arm": (100, 3)}
RIVALS = ["ddpg", "ppo", "sac"]


@dataclass(frozen=True)
class Printed:
    replay: ReplaySettings
    noise: float  # of the exploration: a share of the actions' half range, or rad/s on the arm


def load_printed(file: Path, section: str) -> Printed:
    sections = Entry.read(file).mapping([section], [*EPISODES, "ideal-arm"])
    keys = sections[section].mapping(["discount", "actor_rate", "critic_rate", "batch", "capacity", "noise"])
    replay = ReplaySettings(
        discount=keys["discount"].number(0.01, 0.9999),
        actor_rate=keys["actor_rate"].number(0, 1000),
        critic_rate=keys["critic_rate"].number(0, 1000),
        batch=keys["batch"].whole_number(1, 10_000),
        capacity=keys["capacity"].whole_number(1, 1e6),
    )
    return Printed(replay, keys["noise"].number(0, 2))


@dataclass(frozen=True)
class Plan:
    run: Run  # to be filled in
    episodes: int
    printed: Printed | None  # None for the default

    def follow(self, episode: Callable[[], tuple[Score, int]]) -> None:
        """``episode`` learns for one episode, and gives the score then and the real steps so far."""
        try:
            with np.errstate(over="ignore", invalid="ignore"):  # ``Diverged`` says it once
                for number in range(1, self.episodes + 1):
                    self.run.add(*episode())
                    if number % 10 == 0:
                        print(f"after {number} episodes the added cost is {self.run.scores[-1].added:.4g}", flush=True)
        except Diverged:
            self.run.cut_short = "learning diverged"
