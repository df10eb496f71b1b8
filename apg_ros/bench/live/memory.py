"""How much memory processes take, from Linux's ``/proc``."""

from pathlib import Path


def children(process: int) -> list[int]:
    return [int(word) for file in Path(f"/proc/{process}/task").glob("*/children") for word in file.read_text().split()]


def memory(process: int) -> float:
    """The proportional set size of a process and all its descendants, MB."""
    lines = Path(f"/proc/{process}/smaps_rollup").read_text().splitlines()
    own = sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) * 1024 / 1e6
    return own + sum(map(memory, children(process)))
