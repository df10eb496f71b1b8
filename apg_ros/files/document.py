"""Reads the YAML that users write, and says exactly what is wrong with it."""

import re
import reprlib
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import yaml

from apg_ros.errors import InputError, suggestion

LARGEST_FILE = 2_000_000  # bytes
_SHORT = reprlib.Repr()  # quotes a bad value, cut short if it is huge
_SHORT.maxlist, _SHORT.maxlevel, _SHORT.maxstring = 12, 2, 80


class _Loader(yaml.CSafeLoader):
    """Refuses a key given twice, where YAML would silently drop the first, and reads ``15e-2`` as a number."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"), list("-+.0123456789")
)


def parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        hint = "; is it a tab? Indent with spaces" if "cannot start any token" in str(error.problem) else ""
        raise InputError(f"{source}: {line}not valid YAML: {error.problem}{hint}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{source}: not valid YAML in UTF-8: {str(error).splitlines()[0]}") from None


@dataclass(frozen=True)
class Entry:
    """A value in a file, with the key that leads to it."""

    file: Path
    key: str
    value: Any

    @classmethod
    def read(cls, file: Path, drop_python_tags: bool = False) -> "Entry":
        """A whole file. Nothing is ever built from a Python tag: it is an error, unless it is to be dropped."""
        try:
            with file.open("rb") as stream:
                content = stream.read(LARGEST_FILE + 1)
        except OSError as error:
            raise InputError(f"{file}: cannot be read: {error.strerror}") from None
        if len(content) > LARGEST_FILE:
            raise InputError(f"{file}: larger than the limit of {LARGEST_FILE / 1e6:g} MB; is it the right file?")
        content = re.sub(rb"!!python/\S+", b"", content) if drop_python_tags else content
        return cls(file, "", parse_yaml(content, str(file)))

    def at(self, *path: str) -> "Entry":
        """The entry at the end of ``path``, whose value is None if there is none."""
        entry = self
        for key in path:
            value = entry.value.get(key) if isinstance(entry.value, dict) else None
            entry = Entry(entry.file, f"{entry.key}.{key}".lstrip("."), value)
        return entry

    def refuse(self, problem: str) -> NoReturn:
        raise InputError(f"{self.file}: {self.key + ': ' if self.key else ''}{problem}")

    def expected(self, what: str) -> NoReturn:
        self.refuse(f"must be {what}, not {_SHORT.repr(self.value)}")

    def mapping(self, required: Collection[str], optional: Collection[str] = ()) -> dict[str, "Entry"]:
        """The entries under this one. An optional key with no value counts as left out."""
        known = [*required, *optional]
        if not isinstance(self.value, dict):
            self.expected(f"a mapping with the keys {', '.join(required or optional)}")
        for key in self.value:
            if key not in known:
                self.refuse(f"unknown key '{key}'; {suggestion(key, known)}")
        for key in required:
            if self.value.get(key) is None:
                self.refuse(f"the key '{key}' is missing")
        return {key: self.at(key) for key, value in self.value.items() if value is not None}

    def items(self, most: int) -> list["Entry"]:
        if not isinstance(self.value, list):
            self.expected("a list")
        if len(self.value) > most:
            self.refuse(f"has {len(self.value)} entries, and the limit is {most}")
        return [Entry(self.file, f"{self.key}[{index}]", value) for index, value in enumerate(self.value)]

    def choice(self, choices: Collection[str]) -> str:
        if not isinstance(self.value, str) or self.value not in choices:
            self.refuse(f"unknown value {_SHORT.repr(self.value)}; {suggestion(self.value, choices)}")
        return self.value

    def number(self, low: float = -inf, high: float = inf, unit: str = "") -> float:
        if not is_number(self.value):
            self.expected("a number")
        if not low <= self.value <= high:
            self.expected(f"from {low:g} to {high:g} {unit}".strip())
        return float(self.value)

    def numbers(self, count: int) -> np.ndarray:
        if not isinstance(self.value, list) or len(self.value) != count or not all(map(is_number, self.value)):
            self.expected(f"a list of {count} numbers")
        return np.array(self.value, float)

    def angles(self, count: int) -> np.ndarray:
        angles = self.numbers(count)
        if np.abs(angles).max() > 2 * np.pi + 0.01:
            self.expected("in radians (these look like degrees)")
        return angles


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300
