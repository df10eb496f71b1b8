"""Keep a black-box Gen3 Lite policy, and add a task to it with Adaptive Policy Gradient."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from apg_ros.errors import ApgError, InputError

if TYPE_CHECKING:
    from apg_ros.ros.client import Client as Client
    from apg_ros.runtime.adapter import Adapter

__all__ = ["Adapter", "ApgError", "InputError"]  # without Client, which needs ROS
# They load the numerical libraries or ROS, so each is imported only when it is asked for.
_MODULES = {"Adapter": "apg_ros.runtime.adapter", "Client": "apg_ros.ros.client"}

# onnxruntime reports on its use over the network unless it is told not to, before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'apg_ros' has no attribute '{name}'")
    return getattr(import_module(_MODULES[name]), name)
