"""Keep a black-box Gen3 Lite policy, and add a task to it with Adaptive Policy Gradient."""

import os

# onnxruntime reports on its use over the network unless it is told not to, before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
