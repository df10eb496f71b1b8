"""Settles what one node is given in parameter files and with ``-p``, so that no value is passed over in silence."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import pairwise
from typing import Any

from apg_ros.errors import InputError, suggestion
from apg_ros.files.document import parse_yaml
from apg_ros.files.parameters import SECTION, for_ros, read_parameter_file, settle
from apg_ros.resources import user_path
from apg_ros.settings import PARAMETERS
from apg_ros.validation import NamedValue

OUR_NODES = ("apg_adapter", "koopman_model", "moveit_scene", "sim_arm")
# These mean the same to all our nodes. Written under any one of them, they go to those that use them.
SHARED = (*PARAMETERS, "joint_prefix")
NEEDED_INPUTS = ("obstacle_sources", "camera.others")  # comma-separated, and all that are named are needed
COMMAND_LINE = "the command line"


@dataclass(frozen=True)
class Given:
    """One value, as it was written."""

    source: str  # a file, or the command line
    section: str  # the nodes that it is for, such as /sim/apg_adapter or /**
    name: str
    value: Any


class Overrides:
    """What the words after ``--ros-args`` give to the node whose executable is ``executable``."""

    def __init__(self, executable: str, words: Sequence[str]) -> None:
        self.other_words: list[str] = []  # all that is not about parameters
        self._name = _remapped(executable, words, "__node", "__name") or executable
        self._namespace = _remapped(executable, words, "__ns").rstrip("/")
        self._siblings = [node for node in OUR_NODES if node != executable]
        self._given: list[Given] = []
        remaining = iter(words)
        for word in remaining:
            if word == "--params-file":
                file = next(remaining, "")
                self._given += _flattened(file, "", read_parameter_file(user_path(file), executable))
            elif word in ("-p", "--param"):
                self._given.append(self._assignment(next(remaining, "")))
            else:
                self.other_words.append(word)
        self.values: dict[str, Any] = {}
        self.notes: list[str] = []  # one for each value that gave way to another
        for given in filter(self._applies, self._given):
            self._take(given.name, given.value)

    def check(self, declared: Collection[str]) -> None:
        """Raise ``InputError`` for a value that was meant for this node, but that it would not get or not use."""
        # With a section for this namespace, the file is one for several arms, and the other sections are theirs.
        addressed = any(self._is_ours(given.section) for given in self._given if self._has_our_namespace(given))
        for given in self._given:
            if given.name in declared:
                if given.name in PARAMETERS and self._applies(given):  # even if a later value has replaced it
                    PARAMETERS[given.name].checked(NamedValue(f"{given.source}: {given.name}", given.value))
                meant_for_us = given.name in SHARED or given.section.endswith(f"/{self._name}")
                if meant_for_us and not addressed and not self._applies(given):
                    raise InputError(
                        f"{given.source}: '{given.name}' stands under '{given.section}', but this node is "
                        f"'{self._namespace}/{self._name}'; write that, or '/**' for every node"
                    )
            elif self._applies(given) and self._is_stray(given, declared):
                hint = "it is another node's" if given.name in SHARED else _hint(given.name, [*declared, *SHARED])
                raise InputError(f"{given.source}: {self._name} has no parameter '{given.name}'; {hint}")

    def _is_stray(self, given: Given, declared: Collection[str]) -> bool:
        """Whether a name that this node does not have is of no use to any other node either."""
        if given.name in SHARED:
            return given.source == COMMAND_LINE
        if given.source == COMMAND_LINE or given.section.endswith(f"/{self._name}"):
            return not given.name.startswith("qos_overrides.")
        # Under a wildcard it may be for somebody else's node, unless it looks like one of ours.
        in_our_group = "." in given.name and any(name.startswith(given.name.split(".")[0] + ".") for name in SHARED)
        lacks_group = any(name.endswith(f".{given.name}") for name in SHARED)
        return in_our_group or lacks_group or bool(get_close_matches(given.name, [*declared, *SHARED], cutoff=0.85))

    def _applies(self, given: Given) -> bool:
        return self._is_ours(given.section) if given.name in SHARED else self._matches(given.section, self._name)

    def _is_ours(self, section: str) -> bool:
        return any(self._matches(section, node) for node in (self._name, *self._siblings))

    def _has_our_namespace(self, given: Given) -> bool:
        return given.section.rpartition("/")[0] == self._namespace and given.section != "/**"

    def _matches(self, section: str, node: str) -> bool:
        """By ROS's rules, except that a bare name stands for that node in any namespace."""
        parts = {"**": "(/[^/]+)*", "*": "/[^/]+"}
        pattern = "".join(parts.get(part, f"/{re.escape(part)}") for part in section.split("/")[1:])
        return section == f"/{node}" or bool(re.fullmatch(pattern, f"{self._namespace}/{node}"))

    def _assignment(self, text: str) -> Given:
        target, equals, value = text.partition(":=")
        if not equals or not value:
            raise InputError(f"-p takes NAME:=VALUE, not '{text}'")
        node, _, name = target.rpartition(":")
        return Given(COMMAND_LINE, f"/{node}" if node else "/**", name, for_ros(parse_yaml(value, name)))

    def _take(self, name: str, value: Any) -> None:
        earlier = self.values.get(name, value)
        if name in NEEDED_INPUTS and earlier != value:
            self.values[name] = f"{earlier},{value}"
            return
        self.values[name], note = settle(name, earlier, value)
        if note:
            self.notes.append(note)


def _remapped(executable: str, words: Sequence[str], *names: str) -> str:
    """What ``-r`` makes of a special name, such as ``__ns``. As in ROS, the first rule holds."""
    for option, rule in pairwise(words):
        old, _, new = rule.removeprefix(f"{executable}:").partition(":=")
        if option in ("-r", "--remap") and old in names:
            return new
    return ""


def _flattened(source: str, section: str, content: dict[str, Any]) -> Iterator[Given]:
    for key, value in content.items():
        if key == SECTION:
            yield from (Given(source, section, *entry) for entry in _dotted(value))
        else:
            yield from _flattened(source, f"{section}/{str(key).strip('/')}", value)


def _dotted(values: dict[str, Any], group: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{group}{key}.")
        else:
            yield f"{group}{key}", value


def _hint(name: str, choices: list[str]) -> str:
    with_group = [choice for choice in choices if choice.endswith(f".{name}")]
    return suggestion(with_group[0] if with_group else name, choices)
