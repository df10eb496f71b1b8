"""Keep a black-box Gen3 Lite policy, and add a task to it with Adaptive Policy Gradient."""

import os
from typing import TYPE_CHECKING, Any

from apg_ros.errors import ApgError, InputError

if TYPE_CHECKING:
    from apg_ros.runtime.adapter import Adapter

__all__ = ["Adapter", "ApgError", "InputError"]

# onnxruntime reports on its use over the network unless it is told not to, before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    """``Adapter`` loads the numerical libraries, so it is imported only when it is asked for."""
    if name != "Adapter":
        raise AttributeError(f"module 'apg_ros' has no attribute '{name}'")
    from apg_ros.runtime.adapter import Adapter

    return Adapter
