"""Checks a value that a user gave, in a file or as a parameter, and says exactly what is wrong with it.

Launch files import this on the system's Python, so it rests on no validation library.
"""

import re
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from math import inf
from typing import Any, NoReturn

import numpy as np

from apg_ros.errors import InputError, suggestion

_SHORT = reprlib.Repr(maxlist=12, maxlevel=2, maxstring=80)  # quotes a bad value, cut short if it is huge


class Validator(ABC):
    """Each method returns ``value`` as one kind of thing, or raises ``InputError``."""

    value: Any

    @abstractmethod
    def refuse(self, problem: str) -> NoReturn:
        """Raise ``InputError``, and say where the value was given."""

    def expected(self, what: str) -> NoReturn:
        self.refuse(f"must be {what}, not {_SHORT.repr(self.value)}")

    def text(self) -> str:
        if not isinstance(self.value, str):
            self.expected("text")
        return self.value

    def flag(self) -> bool:
        if not isinstance(self.value, bool):
            self.expected("true or false")
        return self.value

    def choice(self, choices: Collection[str]) -> str:
        if not isinstance(self.value, str) or self.value not in choices:
            self.refuse(f"unknown value {_SHORT.repr(self.value)}; {suggestion(self.value, choices)}")
        return self.value

    def number(self, low: float = -inf, high: float = inf, unit: str = "") -> float:
        if not is_number(self.value) or not low <= self.value <= high:
            self.expected(f"a number{_span(low, high, unit)}{_hint(self.value)}")
        return float(self.value)

    def whole_number(self, low: float, high: float, unit: str = "") -> int:
        number = self.number(low, high, unit)
        if not number.is_integer():
            self.expected("a whole number")
        return int(number)

    def numbers(self, count: int, low: float = -inf, high: float = inf, unit: str = "") -> np.ndarray:
        parts = self.value if isinstance(self.value, list | tuple) else []
        if len(parts) != count or not all(is_number(part) and low <= part <= high for part in parts):
            hint = next(filter(None, map(_hint, parts)), "")
            self.expected(f"a list of {count} numbers{_span(low, high, unit)}{hint}")
        return np.array(parts, float)

    def lengths(self, most: float) -> np.ndarray:
        """Three of them, m."""
        lengths = self.numbers(3)
        if np.abs(lengths).max() > most:
            self.expected(f"in metres, at most {most:g} (these look like millimetres)")
        return lengths

    def angles(self, count: int) -> np.ndarray:
        angles = self.numbers(count)
        if np.abs(angles).max() > 2 * np.pi + 0.01:
            self.expected("in radians (these look like degrees)")
        return angles


@dataclass(frozen=True)
class NamedValue(Validator):
    """A value that is known by its name alone, as a parameter's is."""

    name: str
    value: Any

    def refuse(self, problem: str) -> NoReturn:
        raise InputError(f"{self.name} {problem}")


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def _span(low: float, high: float, unit: str) -> str:
    if (low, high) == (-inf, inf):
        return ""
    return f" from {low:g} to {high:g} {unit}".rstrip()


def _hint(value: Any) -> str:
    """Why text that looks like a number is none."""
    if isinstance(value, str) and re.fullmatch(r"[-+]?[0-9]*[.,]?[0-9]+", value):
        return " with a decimal point" if "," in value else " without quotes"
    return ""
