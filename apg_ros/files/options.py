"""The options that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path


def whole_number(low: int, high: int) -> Callable[[str], int]:
    def parse(word: str) -> int:
        if not word.isdecimal() or not low <= int(word) <= high:
            raise argparse.ArgumentTypeError(f"must be a whole number from {low} to {high}, not '{word}'")
        return int(word)

    return parse


seed_number = whole_number(0, 2**32 - 1)
positive_count = whole_number(1, 100_000)


def command_parser(name: str, purpose: str) -> argparse.ArgumentParser:
    """For a command that writes its results in a folder, and takes a seed."""
    parser = argparse.ArgumentParser(f"apg {name}", description=purpose)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="folder for the results")
    parser.add_argument("--seed", type=seed_number, default=0, metavar="N", help="seed of every random choice")
    return parser
