"""Types for command-line options."""

import argparse
from collections.abc import Callable


def whole_number(low: int, high: int) -> Callable[[str], int]:
    def parse(word: str) -> int:
        if not word.isdecimal() or not low <= int(word) <= high:
            raise argparse.ArgumentTypeError(f"must be a whole number from {low} to {high}, not '{word}'")
        return int(word)

    return parse


seed_number = whole_number(0, 2**32 - 1)
