"""The tree keeps to the table of packages in docs/architecture.md."""

import ast
import re
from importlib.util import resolve_name

import pytest
from support import ROOT

PACKAGE = ROOT / "apg_ros"
ROS = re.compile(r"rclpy|launch(_ros)?|tf2_ros|moveit|\w+_(msgs|srvs|interfaces)")
FIRST_WITH_ROS = "ros"


def read_rows():
    """The number of each package's row."""
    section = (ROOT / "docs/architecture.md").read_text().partition("## Packages")[2].partition("\n## ")[0]
    cells = re.findall(r"^\| (`[^|]+) \|", section, re.MULTILINE)
    return {name: number for number, cell in enumerate(cells) for name in re.findall(r"\w+", cell)}


ROWS = read_rows()


def imported(package, code):
    """The full name of all that a module in ``package`` imports, inside functions too."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def forbidden(path, code):
    """The imports that the file at ``path`` in the package may not have."""
    row = ROWS[path.split("/")[0].removesuffix(".py")]
    for name in imported(".".join(["apg_ros", *path.split("/")[:-1]]), code):
        top, _, rest = name.partition(".")
        if top == "apg_ros":
            allowed = ROWS.get(rest.partition(".")[0], len(ROWS)) <= row
        else:
            allowed = not ROS.fullmatch(top) or row >= ROWS[FIRST_WITH_ROS]
        if not allowed:
            yield name


def sources():
    files = {str(file.relative_to(PACKAGE)): file for file in PACKAGE.rglob("*.py")}
    return {path: file.read_text() for path, file in files.items() if path != "__init__.py"}


def test_the_table_lists_every_package_and_the_benchmarks_last():
    assert {path.split("/")[0].removesuffix(".py") for path in sources()} == ROWS.keys()
    assert [name for name, row in ROWS.items() if row == max(ROWS.values())] == ["bench"]


def test_each_package_imports_only_from_its_own_row_and_those_above():
    assert [(path, name) for path, code in sources().items() for name in forbidden(path, code)] == []


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("policy_tools/new.py", "from apg_ros.bench.scenes import generate"),
        ("cli/new.py", "from apg_ros import bench"),
        ("cli/new.py", "def later():\n    import apg_ros.bench.run"),
        ("arm/__init__.py", "from ..runtime import loop"),
        ("settings.py", "from apg_ros import Adapter"),
        ("runtime/new.py", "import os, rclpy"),
        ("report/new.py", "from std_msgs.msg import String"),
    ],
)
def test_an_import_against_the_table_is_found(path, code):
    assert len(list(forbidden(path, code))) == 1
