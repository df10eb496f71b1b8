"""The package as a new user gets it: built, installed away from the checkout, and with no ROS and no extras."""

import os
import re
import shutil
import site
import subprocess
import sys
import venv
import xml.etree.ElementTree as ET

import pytest
from conftest import OPTIONAL
from support import ROOT

from apg_ros.cli.main import COMMANDS

DATA = ["config", "examples", "launch", "urdf"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """A virtual environment that holds a wheel, built from the sdist. It borrows this one's plain dependencies."""
    folder = tmp_path_factory.mktemp("install")
    source, prefix = folder / "source", folder / "venv"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "out"))
    build = "from setuptools import build_meta; build_meta.build_sdist('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True)
    pip, offline = [sys.executable, "-m", "pip", "--disable-pip-version-check"], ["--no-deps", "--no-index"]
    subprocess.run([*pip, "wheel", *offline, "--no-build-isolation", *folder.glob("*.tar.gz")], cwd=folder, check=True)
    venv.create(prefix, symlinks=True)
    install = ["--python", prefix / "bin/python", "install", *offline, *folder.glob("*.whl")]
    subprocess.run([*pip, *install], env=environment(prefix), check=True)
    shutil.rmtree(source)
    hide = f"import sys; sys.modules.update(dict.fromkeys({sorted(OPTIONAL)}))"
    borrowed = [*site.getsitepackages(), site.getusersitepackages()]
    (next(prefix.glob("lib/*/site-packages")) / "plain.pth").write_text("\n".join([*borrowed, hide]))
    return prefix


def environment(prefix):
    kept = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "CI")}
    return kept | {"XDG_CACHE_HOME": str(prefix / "cache")}


def run(prefix, line, **more):
    """Run one of the environment's commands in the folder of its examples."""
    command, *words = line.split()
    where = {"cwd": prefix / "share/apg_ros/examples", "env": environment(prefix) | more}
    return subprocess.run([prefix / "bin" / command, *words], capture_output=True, text=True, timeout=300, **where)


def test_every_data_file_is_installed(prefix):
    files = [file for folder in DATA for file in (ROOT / folder).rglob("*.*") if file.suffix != ".pyc"]
    assert [file for file in files if not (prefix / "share/apg_ros" / file.relative_to(ROOT)).is_file()] == []


def test_it_adapts_from_the_installed_files_alone(prefix, tmp_path):
    done = run(prefix, f"apg adapt shelf.yaml --policy policy/reach.yaml --out {tmp_path}")
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "adapter.safetensors").exists()
    assert str(prefix) in run(prefix, "python -c print(__import__('apg_ros').__file__)").stdout


@pytest.mark.parametrize("command", [*COMMANDS, "bench live"])
def test_help_needs_no_extra(prefix, command):
    done = run(prefix, f"apg {command} --help")
    assert done.returncode == 0 and done.stdout.startswith(f"usage: apg {command}"), done.stderr


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("demo --out {}", "'ros' extra"),
        ("fit-policy --out {} -- true", "'ros' extra"),
        ("reproduce cartpole-lqr --out {}", "'experiments' extra"),
        ("pretrain --out {}", "'experiments' extra"),
        ("bench . --methods sac --out {}", "apg_ros[bench]"),
    ],
)
def test_a_command_that_needs_an_extra_names_it_in_one_line(prefix, tmp_path, line, remedy):
    done = run(prefix, f"apg {line.format(tmp_path)}")
    assert done.returncode and remedy in done.stderr and len(done.stderr.splitlines()) == 1, done.stderr


@pytest.mark.parametrize("node", ["apg_adapter", "koopman_model", "kortex_arm", "sim_arm"])
def test_a_node_without_ros_says_so_in_one_line(prefix, node):
    done = run(prefix, node)
    assert done.returncode == 1 and "'ros' extra" in done.stderr and len(done.stderr.splitlines()) == 1, done.stderr


def test_without_ros_its_tests_are_skipped_except_in_ci(prefix):
    line = f"python -m pytest -p no:cacheprovider {ROOT}/test/ros/test_messages.py"
    assert "1 skipped" in run(prefix, line).stdout
    assert "1 error" in run(prefix, line, CI="true").stdout


def test_the_manifest_names_every_ros_package_that_is_used():
    declared = {each.text for each in ET.parse(ROOT / "package.xml").iter("exec_depend")}
    code = "".join(file.read_text() for folder in ("apg_ros", "launch") for file in (ROOT / folder).rglob("*.py"))
    imported = re.findall(r"^ *(?:from|import) (rclpy|launch\w*|\w+_(?:msgs|srvs|interfaces))\b", code, re.MULTILINE)
    started = re.findall(r'package="(\w+)"', code)
    optional = {"moveit_msgs", "shape_msgs", "rviz2", "robot_state_publisher"}
    assert {*imported, *started} - declared == optional
