"""Where files are: the user's, and the package's own in a checkout, a wheel or a colcon workspace."""

import os
from pathlib import Path

from apg_ros.errors import ApgError

SAMPLE_SCENE = "examples/shelf.yaml"
SAMPLE_POLICY = "examples/policy/reach.yaml"
SAMPLE_SKILL = "examples/policy/polish.yaml"


def user_path(text: str | os.PathLike[str]) -> Path:
    """With ``~`` expanded. ``Path.expanduser`` would raise on a slip such as ``~adapters``."""
    return Path(os.path.expanduser(text))


def ros_apt_package(name: str) -> str:
    """What apt calls a ROS package, such as ``moveit-py``, in the sourced distribution or else in the current one."""
    return f"ros-{os.environ.get('ROS_DISTRO') or 'lyrical'}-{name}"


def resource(relative: str) -> Path:
    """The path of a shipped file, such as ``urdf/gen3_lite.urdf``."""
    package = Path(__file__).resolve().parent
    for folder in (package.parent, *(prefix / "share" / "apg_ros" for prefix in package.parents)):
        if (folder / relative).exists():
            return folder / relative
    raise ApgError(f"{relative} is missing from this installation; install apg_ros again")
