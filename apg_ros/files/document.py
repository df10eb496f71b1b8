"""Reads the YAML that users write, and says exactly what is wrong with it."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import yaml

from apg_ros.errors import InputError, suggestion
from apg_ros.files.yaml_loader import load_yaml
from apg_ros.validation import Validator

LARGEST_FILE = 2_000_000  # bytes
LARGEST_MESSAGE = 50_000  # characters


def as_json(value: Any) -> str:
    def plain(part: Any) -> Any:
        if isinstance(part, Mapping):
            return dict(part)
        if isinstance(part, Path):
            return str(part)
        return part.tolist() if hasattr(part, "tolist") else repr(part)

    return json.dumps(value, default=plain, ensure_ascii=False)


def parse_yaml(text: str, source: str) -> Any:
    return load_yaml(text, source)[0]


@dataclass(frozen=True)
class Entry(Validator):
    """A value in a file, with the key that leads to it."""

    file: Path
    key: str
    value: Any
    node: yaml.Node | None = field(default=None, repr=False)  # what was typed, if the value was read from a file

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
        return cls(file, "", *load_yaml(content, str(file), drop_python_tags))

    @classmethod
    def of_text(cls, text: str, source: str) -> "Entry":
        """YAML or JSON that has come in a message. ``source`` says which."""
        if len(text) > LARGEST_MESSAGE:
            raise InputError(f"{source}: longer than the limit of {LARGEST_MESSAGE} characters")
        return cls(Path(source), "", *load_yaml(text, source))

    @classmethod
    def of_argument(cls, call: str, key: str, value: Any) -> "Entry":
        """An argument as if it had been read from a file, so that the same checks serve. Arrays become lists."""
        return cls(Path(call), key, json.loads(as_json(value)))

    def at(self, *path: str) -> "Entry":
        """The entry at the end of ``path``, whose value is None if there is none."""
        entry = self
        for key in path:
            value = entry.value.get(key) if isinstance(entry.value, dict) else None
            entry = Entry(entry.file, f"{entry.key}.{key}".lstrip("."), value, entry._nodes.get(key))
        return entry

    @cached_property
    def _nodes(self) -> dict[str | int, yaml.Node]:
        """The nodes under this one, by key or index."""
        if isinstance(self.node, yaml.MappingNode):
            return {key.value: node for key, node in self.node.value}
        return dict(enumerate(self.node.value)) if isinstance(self.node, yaml.SequenceNode) else {}

    def refuse(self, problem: str) -> NoReturn:
        raise InputError(f"{self.file}: {self.key + ': ' if self.key else ''}{problem}")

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
        return [
            Entry(self.file, f"{self.key}[{index}]", value, self._nodes.get(index))
            for index, value in enumerate(self.value)
        ]

    def text(self) -> str:
        """A name or a path as it was typed, though YAML takes it for something else: ``no``, ``010``, ``1.10``."""
        if not isinstance(self.value, int | float):
            return super().text()
        return self.node.value if self.node else str(self.value)
