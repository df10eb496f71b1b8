"""The ROS 2 nodes: thin shells around a core that imports no ROS."""

import os

# The matrices are tiny, and a pool of spinning threads would steal the control loop's core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
