"""Calls a model that has named inputs and outputs as one function from rows to rows.

A row in is an observation and then the model's memory. A row out is its answer and then its next memory.
"""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from apg_ros.errors import suggestion
from apg_ros.files.document import Entry

IMAGE = 1000  # numbers from which an input is taken for one

Function = Callable[[np.ndarray], Any]


class Slot(NamedTuple):
    """One input. Of its axes that have no fixed size, the first is the batch, and the others are given one step."""

    name: str
    shape: tuple[int | None, ...]
    dtype: np.dtype

    @property
    def width(self) -> int:
        return prod(size or 1 for size in self.shape)

    def pack(self, rows: np.ndarray) -> np.ndarray:
        rows = rows.astype(self.dtype)
        sizes = [size or 1 for size in self.shape]
        if None not in self.shape[1:]:
            return rows.reshape(self.shape[0] or -1, *sizes[1:])
        batch = self.shape.index(None)
        return np.moveaxis(rows.reshape(len(rows), *sizes[:batch], *sizes[batch + 1 :]), 0, batch).copy()

    def unpack(self, array: np.ndarray) -> np.ndarray:
        """The reverse, for the output that this input is fed."""
        if None in self.shape:
            array = np.moveaxis(array, self.shape.index(None), 0)
        return array.reshape(-1, self.width)


def as_function(
    keys: dict[str, Entry],
    width: int,
    inputs: Sequence[Slot],
    outputs: Sequence[str],
    run: Callable[[dict[str, np.ndarray]], Sequence[np.ndarray]],
) -> tuple[Function, int]:
    """The function, and the width of its memory. ``run`` gives all ``outputs``; ``width`` is an observation's."""
    fed_back = _fed_back(keys, inputs, outputs)
    remembered = [slot for slot in inputs if slot.name in fed_back]
    observed = [slot for slot in inputs if slot.name not in fed_back]
    if len(observed) == 1 and observed[0].shape[-1:] == (None,):  # it takes any width
        observed = [observed[0]._replace(shape=(*observed[0].shape[:-1], width))]
    _check_widths(keys["model"], observed, width)
    answer = next((place for place in range(len(outputs)) if place not in fed_back.values()), None)
    if answer is None:
        keys["memory"].refuse("feeds back every output, which leaves none to be the action")
    slots = observed + remembered
    ends = np.cumsum([slot.width for slot in slots]).tolist()
    columns = [slice(end - slot.width, end) for slot, end in zip(slots, ends, strict=True)]

    def function(rows: np.ndarray) -> np.ndarray:
        rows = np.atleast_2d(rows)
        given = run({slot.name: slot.pack(rows[:, part]) for slot, part in zip(slots, columns, strict=True)})
        memory = [slot.unpack(given[fed_back[slot.name]]) for slot in remembered]
        return np.concatenate([given[answer].reshape(len(rows), -1), *memory], axis=1)

    return function, sum(slot.width for slot in remembered)


def _fed_back(keys: dict[str, Entry], inputs: Sequence[Slot], outputs: Sequence[str]) -> dict[str, int]:
    """For each input that is memory, the place of its output."""
    if "memory" not in keys:
        return {}
    places = {}
    for name, entry in keys["memory"].mapping([], [slot.name for slot in inputs]).items():
        if entry.text() not in outputs:
            entry.refuse(f"the model has no output '{entry.text()}'; {suggestion(entry.text(), outputs)}")
        places[name] = outputs.index(entry.text())
    return places


def _check_widths(entry: Entry, observed: Sequence[Slot], listed: int) -> None:
    taken = sum(slot.width for slot in observed)
    if taken == listed:
        return
    advice = ""
    if len(observed) > 1:
        widths = ", ".join(f"{slot.name} {slot.width}" for slot in observed)
        advice = f". Its inputs are {widths}; name any that is a hidden state, as in 'memory: {{h_in: h_out}}'"
    if any(slot.width > IMAGE for slot in observed):
        advice = ". Run a policy that looks at images as a node of its own, with 'format: trajectory'"
    entry.refuse(f"'{entry.value}' takes {taken} numbers, but 'observation' lists {listed}{advice}")
