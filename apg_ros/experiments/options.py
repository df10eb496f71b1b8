"""What the command lines of the experiments share."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from apg_ros.errors import ApgError
from apg_ros.files.options import seed_number, whole_number

count = whole_number(1, 100_000)


def command_parser(name: str, purpose: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"apg {name}", description=purpose)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="folder for the results")
    parser.add_argument("--seed", type=seed_number, default=0, metavar="N", help="seed of every random choice")
    return parser


@contextmanager
def needing_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ApgError(f"{error}; install apg_ros with its 'experiments' extra") from None
