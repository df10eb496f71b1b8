"""Time each command as a whole process, on a usual input and on one ten times the size. See docs/benchmark.md.

python tools/time_commands.py [RUNS [SEED]]
"""

import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from shutil import rmtree
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import yaml

from apg_ros.adaptation.store import load_adapter, save_adapter
from apg_ros.backends.simulators import gazebo_module
from apg_ros.bench.live.cases import far_balls
from apg_ros.bench.scenes import generate
from apg_ros.bench.table import markdown
from apg_ros.policy.policy import Policy
from apg_ros.resources import SAMPLE_POLICY, resource

POLICY = resource(SAMPLE_POLICY)
NODE = resource("examples/policy/resolved_rate.py")
FILES = f"--policy {POLICY} --out out"
# Each command, what grows, and the usual amount of that, which stands for {} in the command.
COMMANDS = {
    "--help": ("--help", "", 0),
    "adapt": (f"adapt obstacles_{{}}.yaml {FILES}", "obstacles", 8),
    "adapt, with a slow zone": (
        f"adapt obstacles_{{}}.yaml {FILES} --set task.slow_zone=1 --set task.zone_speed=0.3",
        "obstacles",
        8,
    ),
    "adapt --arm gazebo": (f"adapt obstacles_{{}}.yaml {FILES} --arm gazebo", "obstacles", 8),
    "demo": (f"demo --scene obstacles_{{}}.yaml {FILES}", "obstacles", 8),
    "run": (f"run trials_{{}}.yaml {FILES} --adapter goals_5", "trials", 5),
    "run, with a larger adapter": (f"run trials_5.yaml {FILES} --adapter goals_{{}}", "goals learned", 5),
    "check-policy": (f"check-policy {POLICY} --goals {{}}", "goals", 10),
    "fit-policy": (f"fit-policy --out out --samples {{}} -- {sys.executable} {NODE}", "samples", 4500),
    "scenes": ("scenes --out out --count {}", "scenes", 5),
    "bench --methods ours": ("bench scenes_{} --out out --methods ours --workers 1", "scenes", 5),
}


def apg(line: str, folder: Path) -> float:
    """The wall time of a command that must succeed, s."""
    rmtree(folder / "out", ignore_errors=True)
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "apg_ros.cli", *line.split()], cwd=folder, capture_output=True, check=True)
    return time.perf_counter() - began


def write_inputs(folder: Path, seed: int) -> None:
    policy = Policy(POLICY)
    random = np.random.default_rng(seed)
    scene = generate("clutter", policy, random)
    for times in 1, 10:
        crowded = scene | {"obstacles": scene["obstacles"] + far_balls(8 * times - len(scene["obstacles"]), random)}
        (folder / f"obstacles_{8 * times}.yaml").write_text(yaml.safe_dump(crowded))
        (folder / f"trials_{5 * times}.yaml").write_text(yaml.safe_dump(scene | {"trials": times * scene["trials"]}))
        apg(f"scenes --out scenes_{5 * times} --count {5 * times} --seed {seed}", folder)
    apg(f"adapt trials_5.yaml {FILES}", folder)
    learned, fit = load_adapter(folder / "out", policy)
    for goals in 5, 50:
        others = tuple(replace(learned[0], goal=goal) for goal in random.uniform(-0.5, 0.5, (goals - 1, 3)))
        save_adapter(folder / f"goals_{goals}", learned + others, fit, policy)


def main(runs: int = 3, seed: int = 0) -> None:
    table = [["Command", "Usual input", "s", "Ten times that, s"]]
    with TemporaryDirectory() as name:
        write_inputs(folder := Path(name), seed)
        for title, (line, what, usual) in COMMANDS.items():
            if "gazebo" in line and not gazebo_module():
                continue
            small, large = (median(apg(line.format(size), folder) for _ in range(runs)) for size in (usual, 10 * usual))
            table.append([title, f"{usual} {what}" if usual else "", f"{small:.2f}", f"{large:.2f}" if usual else ""])
    print(markdown(table))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
