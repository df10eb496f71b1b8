"""The live benchmark's cell, as the tests use it."""

import gc
from contextlib import contextmanager

import numpy as np
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from support import POLICY

from apg_ros.bench.live.cases import Case
from apg_ros.bench.live.cell import open_cell

OPEN = Case({"start": [0, -0.28, 1.309, 0, -1.047, 0], "goal": [0.1, -0.45, 0.3], "obstacles": []})


@contextmanager
def running_cell(first=OPEN, prepare=lambda cell: None, **parameters):
    """The cell, with the ids of the adapter's and the model's processes as ``adapter`` and ``model``."""
    gc.freeze()  # as in the probe
    with open_cell() as cell:
        prepare(cell)
        with cell.serving(POLICY, first, **parameters) as (cell.adapter, cell.model):
            cell.tuner = cell.create_client(SetParameters, "apg_adapter/set_parameters")
            yield cell


def expect(cell, condition, longest=30):
    assert cell.wait(longest, condition), f"timed out; the adapter said {cell.record.said}, and says {cell.saying}"


def hear(cell, words, longest=30):
    expect(cell, lambda: words in cell.saying, longest)


def tune(cell, changes):
    expect(cell, cell.tuner.service_is_ready)
    parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in changes.items()]
    reply = cell.tuner.call_async(SetParameters.Request(parameters=parameters))
    expect(cell, reply.done)
    assert all(result.successful for result in reply.result().results)


def speed(cell):
    return np.abs(cell.record.states[-1][1].velocity).max()
