import importlib.util
import os
import signal
import sys

import pytest
from hypothesis import settings
from support import POLICY, SHARED, require

from apg_ros.policy.policy import Policy
from apg_ros.ros.system import isolate

# The modules that a plain installation lacks.
OPTIONAL = {
    *["Box2D", "gymnasium", "mink", "onnx", "playwright", "ray", "stable_baselines3"],
    *["builtin_interfaces", "rcl_interfaces", "rclpy", "std_srvs"],
    *(
        f"{kind}_msgs"
        for kind in ["diagnostic", "geometry", "rosgraph", "sensor", "std", "trajectory", "visualization"]
    ),
}

isolate()
# Started in a shell's background, the tests would pass on to their children that Ctrl-C is ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


class Module(pytest.Module):
    """A test module that may import ROS or an extra at its top: without them it is skipped, except in CI."""

    def collect(self):
        try:
            return super().collect()
        except self.CollectError as error:
            missing = error.__cause__.name if isinstance(error.__cause__, ModuleNotFoundError) else ""
            require(missing.partition(".")[0] not in OPTIONAL, f"{missing}; run 'make setup'")
            raise


def pytest_pycollect_makemodule(module_path, parent):
    return Module.from_parent(parent, path=module_path)


@pytest.hookimpl(tryfirst=True)  # before -m makes its selection
def pytest_collection_modifyitems(items):
    for item in items:
        if {"probe", "cell"} & set(item.fixturenames):
            item.add_marker(pytest.mark.realtime)


@pytest.fixture(scope="session")
def policy():
    return Policy(POLICY)


def shared_module(name):
    file = SHARED / f"bench/{name}.py"
    require(file.exists(), "the benchmark's judges, in ../shared")
    spec = importlib.util.spec_from_file_location(name, file)
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    exec(compile(spec.loader.get_source(name), spec.origin, "exec"), vars(module))  # leaves no bytecode there
    return module


@pytest.fixture(scope="session")
def judge():
    """The benchmark's independent judge, as a module."""
    return shared_module("judge")


@pytest.fixture(scope="session")
def job_judge(judge):
    return shared_module("judge_job")


@pytest.fixture(scope="session")
def skill_judge(judge):
    return shared_module("judge_skill")


@pytest.fixture
def probe(request):
    """A ROS node of the test's own, in a namespace of the test's own."""
    require(importlib.util.find_spec("rclpy"), "rclpy; run 'make setup'")
    from probe import Probe

    with Probe(f"test_{os.getpid()}_{abs(hash(request.node.nodeid))}") as node:
        yield node
