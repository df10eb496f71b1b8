"""The layers of docs/architecture.md."""

import re

from support import ROOT


def test_each_package_imports_only_from_its_own_row_and_those_above():
    rows = re.findall(r"^\| (`\w+`(?:, `\w+`)*) \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    layer = {name: number for number, row in enumerate(rows) for name in re.findall(r"\w+", row)}
    for file in ROOT.glob("apg_ros/**/[!_]*.py"):
        package, code = file.relative_to(ROOT / "apg_ros").parts[0].removesuffix(".py"), file.read_text()
        assert all(layer[name] <= layer[package] for name in re.findall(r"from apg_ros\.(\w+)", code)), file
        if layer[package] < layer["moveit"]:
            assert not re.search(r"(from|import) (rclpy|\w+_msgs)", code), file
