import importlib.util
import os
import sys

import pytest
from hypothesis import settings
from support import POLICY, SHARED, require

from apg_ros.files.policy import Policy
from apg_ros.system import isolate

isolate()
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def policy():
    return Policy(POLICY)


@pytest.fixture(scope="session")
def judge():
    """The benchmark's independent judge, as a module."""
    require((SHARED / "bench/judge.py").exists(), "the benchmark's judge, in ../shared")
    spec = importlib.util.spec_from_file_location("judge", SHARED / "bench/judge.py")
    sys.modules["judge"] = module = importlib.util.module_from_spec(spec)
    exec(compile(spec.loader.get_source("judge"), spec.origin, "exec"), vars(module))  # leaves no bytecode there
    return module


@pytest.fixture
def probe(request):
    """A ROS node of the test's own, in a namespace of the test's own."""
    require(importlib.util.find_spec("rclpy"), "rclpy; run 'make setup'")
    from probe import Probe

    with Probe(f"test_{os.getpid()}_{abs(hash(request.node.nodeid))}") as node:
        yield node
