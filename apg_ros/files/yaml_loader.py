"""PyYAML's safe loader, bounded in size and depth, and without the traps of YAML 1.1."""

import re
from itertools import pairwise
from typing import Any, NoReturn

import yaml
from yaml.composer import Composer

from apg_ros.errors import InputError

# With each alias written out in full, since whoever walks or prints the result meets it that often.
MOST_VALUES = 200_000
MOST_LEVELS = 40
CHARACTERS_A_VALUE = 20  # a long text counts as several values
TAG = "tag:yaml.org,2002:"
DECIMAL = r"[0-9]+(_[0-9]{3})*"
NUMBERS = {
    "int": rf"[-+]?((?=.{{1,18}}$){DECIMAL}|0x[0-9a-fA-F]{{1,15}})$",
    "float": rf"[-+]?(({DECIMAL}(\.[0-9_]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?|\.(inf|Inf|INF|nan|NaN|NAN))$",
}
# Text that is pasted from a web page has these, and YAML takes them for letters.
MISPLACED_SPACE = re.compile(r"(^ *|[:,-])\N{NO-BREAK SPACE}")
RETYPE_SPACE = "has a no-break space; type a plain one"


def load_yaml(text: str | bytes, source: str, drop_python_tags: bool = False) -> tuple[Any, yaml.Node | None]:
    """The value, and its nodes, which hold each scalar as it was typed. Errors name ``source``."""
    try:
        loader = _Loader(text, source, drop_python_tags)
        node = loader.get_single_node()
        return (loader.construct_document(node) if node else None), node
    except yaml.MarkedYAMLError as error:
        raise InputError(f"{source}: {_syntax_error(error, text)}") from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise InputError(f"{source}: not valid YAML in UTF-8: {str(error).splitlines()[0]}") from None
    except (ValueError, LookupError, AttributeError) as error:  # PyYAML's answers to such as '!!bool maybe'
        raise InputError(f"{source}: not valid YAML: a value does not fit its '!!' tag: {error}") from None


def _syntax_error(error: yaml.MarkedYAMLError, text: str | bytes) -> str:
    """With the line at fault, and a word on any character that an editor does not show."""
    lines = (text if isinstance(text, str) else text.decode(errors="replace")).split("\n")
    number = error.problem_mark.line + 1 if error.problem_mark else 1
    line = lines[min(number, len(lines)) - 1].rstrip()
    hint = "; it has a tab. Indent with spaces" if "\t" in line else ""
    for earlier, content in enumerate(lines[:number], 1):
        if MISPLACED_SPACE.search(content.partition("#")[0]):
            hint = f"; line {earlier} {RETYPE_SPACE}"
    return f"line {number}: not valid YAML: {error.problem}, in {line[:80]!r}{hint}"


class _Loader(Composer, yaml.CSafeLoader):
    """Parses in C, but composes in Python, where each node can be checked as it comes."""

    # In YAML 1.1, 010 is 8, 1:30 is 90, 15e-2 is text, and 2024-01-31 is a date.
    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.removeprefix(TAG) in ("bool", "null", "merge")]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, text: str | bytes, source: str, drop_python_tags: bool) -> None:
        yaml.CSafeLoader.__init__(self, text)
        Composer.__init__(self)
        self._source = source
        self._drop_python_tags = drop_python_tags
        self._path: list[str] = []  # to the node in hand
        self._values = 0
        self._extents: dict[yaml.Node, tuple[int, int]] = {}  # the values and the levels of each finished node

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._path.append(_step(index))
        event: Any = self.peek_event()
        values_before = self._values
        if isinstance(event, yaml.AliasEvent):
            node = super().compose_node(parent, index)
            if node not in self._extents:
                self._refuse(event, f"the alias *{event.anchor} stands inside what it names")
            self._count(event, *self._extents[node])
        else:
            self._count(event, 1 + len(getattr(event, "value", "")) // CHARACTERS_A_VALUE, 1)
            if isinstance(event, yaml.ScalarEvent) and not event.style and MISPLACED_SPACE.search(event.value):
                self._refuse(event, f"{event.value[:80]!r} {RETYPE_SPACE}")
            if self._drop_python_tags and (event.tag or "").startswith(f"{TAG}python/"):
                event.tag = None
            node = super().compose_node(parent, index)
            levels = 1 + max((self._extents[child][1] for child in _children(node)), default=0)
            self._extents[node] = self._values - values_before, levels
            self._check_commas(node)
            self._check_keys(node)
        self._path.pop()
        return node

    def _count(self, event: Any, values: int, levels: int) -> None:
        self._values += values
        if self._values > MOST_VALUES:
            self._refuse(event, f"too large: with its aliases written out, it has over {MOST_VALUES:,} values")
        if len(self._path) - 1 + levels > MOST_LEVELS:
            self._refuse(event, f"nested more than {MOST_LEVELS} levels deep")

    def _check_keys(self, node: Any) -> None:
        """Refuse a key given twice, where YAML would silently drop the first. A key such as ``no`` or ``1`` is text."""
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
                if key.tag != f"{TAG}merge":
                    key.tag = f"{TAG}str"

    def _check_commas(self, node: Any) -> None:
        """Refuse decimal commas, which YAML takes for separators: ``{radius: 0,05}`` and ``[0,3, 0,2]``."""
        children = _children(node)
        joined = [(left, right) for left, right in pairwise(children) if _look_like_one_number(left, right)]
        if joined and isinstance(node, yaml.SequenceNode):
            # Whole numbers may be listed as [0,1,0] or [0,0,1, 0,1,0], and [0,0, 1.5] has a decimal point.
            in_pairs = len(children) > 2 and all(one[1] is not other[0] for one, other in pairwise(joined))
            has_point = any(child.tag == f"{TAG}float" for child in children)
            joined = [pair for pair in joined if in_pairs and not has_point and pair[1].value.strip("0")]
        if joined:
            whole, fraction = (part.value for part in joined[0])
            self._refuse(
                joined[0][0],
                f"'{whole},{fraction}' is ambiguous; write {whole}.{fraction}, or put a space after the comma",
            )

    def _refuse(self, place: Any, problem: str) -> NoReturn:
        key = "".join(self._path).lstrip(".")
        key = key if len(key) < 60 else f"{key[:60]}…"
        raise InputError(f"{self._source}: line {place.start_mark.line + 1}: {key + ': ' if key else ''}{problem}")


def _step(index: object) -> str:
    """One part of a key such as ``obstacles[0].name``."""
    if isinstance(index, int):
        return f"[{index}]"
    return f".{index.value}" if isinstance(index, yaml.ScalarNode) else ""


def _children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [child for pair in node.value for child in pair]
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _look_like_one_number(left: Any, right: Any) -> bool:
    """Whether they are whole numbers with only a comma between them."""
    adjacent = left.end_mark.index + 1 == right.start_mark.index
    return adjacent and left.tag == right.tag == f"{TAG}int" and right.value.isdigit()


def _whole_number(loader: _Loader, node: yaml.ScalarNode) -> int:
    text = loader.construct_scalar(node)
    return int(text, 16 if "x" in text else 10)


for _kind, _pattern in NUMBERS.items():
    _Loader.add_implicit_resolver(TAG + _kind, re.compile(_pattern), list("-+.0123456789"))
_Loader.add_constructor(f"{TAG}int", _whole_number)
