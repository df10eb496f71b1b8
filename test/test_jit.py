"""The kernels' cache."""

import os
import subprocess
import sys

KERNEL = """
from apg_ros.jit import kernel
from limits import MARGIN

@kernel
def margin():
    return MARGIN
"""
REPORT = "from guard import margin; print(margin(), 'loaded' if margin.stats.cache_hits else 'compiled')"


def test_a_copy_of_a_kernel_is_loaded_from_the_cache_unless_a_constant_of_it_has_changed(tmp_path):
    def run(name, margin):
        folder = tmp_path / name
        folder.mkdir()
        (folder / "guard.py").write_text(KERNEL)
        (folder / "limits.py").write_text(f"MARGIN = {margin}")
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", REPORT], cwd=folder, env=environment, text=True).strip()

    assert run("source", 0.5) == "0.5 compiled"
    assert run("installed", 0.5) == "0.5 loaded"
    assert run("upgraded", 0.25) == "0.25 compiled"
