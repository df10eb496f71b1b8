"""A policy's model, in any format, as one checked function from rows of observations to rows of outputs."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from apg_ros.arm.robot import Robot
from apg_ros.errors import InputError
from apg_ros.policy.formats import FORMATS, RECURRENT, external_data, refuse_other_kinds
from apg_ros.policy.policy_file import PolicyFile

SLOW = 0.005  # s for a call, from which a model is kept out of the control tick and is asked sparingly


class BlackBox:
    """``samples`` are observations on which it finds out how the model must be called, and that it hides no state.

    A model that has a ``memory`` takes that many more numbers after each observation, and gives them after each output.
    """

    def __init__(self, written: PolicyFile, robot: Robot, samples: np.ndarray) -> None:
        model_format = written.format
        entry = written.keys.get("model") or written.keys["format"]
        self._entry = entry
        if model_format != "python":
            refuse_other_kinds(entry, samples.shape[1])
        try:
            self.function, files, self.memory = FORMATS[model_format](written.keys, samples.shape[1], robot)
        except InputError:
            raise
        except (Exception, SystemExit) as error:  # loading runs the user's code, which may raise anything
            entry.refuse(f"'{entry.value}' cannot be loaded in the format '{model_format}': {_gist(error)}")
        self._outputs = written.chunk * written.output_width + self.memory
        self._chunked = written.chunk > 1
        samples = self._blank(samples)

        function_name = str(entry.value).partition(":")[2] if model_format == "python" else ""
        self.digest = _digest(files, function_name)
        external = external_data(files[0]) if model_format == "onnx" else []
        self.external_digest = _digest(external) if external else ""

        self._flat = False  # whether it takes one observation as a vector, and not as a row
        self.batched = False  # whether it takes many rows at once
        one_by_one = self._find_layout(samples, model_format)
        again = []
        durations = []
        for sample in samples[::-1]:
            began = time.perf_counter()
            again.append(self._run(sample[None])[0])
            durations.append(time.perf_counter() - began)
        self.slow = min(durations) > SLOW  # the least, so that a busy machine does not count
        if not same_answers(one_by_one, again[::-1]):
            entry.refuse(
                f"'{entry.value}' answers the same input differently each time. If it samples its actions, "
                f"export their mean. If it keeps a state, {RECURRENT}"
            )
        with suppress(InputError):
            self.batched = same_answers(one_by_one, self._ask(samples.copy(), (len(samples), self._outputs)))

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        outputs = self._run(observations)
        if not np.isfinite(outputs).all():
            row = observations[~np.isfinite(outputs).all(axis=1)][0].astype(float).round(3).tolist()
            self._entry.refuse(f"'{self._entry.value}' gave NaN or infinity for the input {row}")
        return outputs

    def fingerprint(self, observations: np.ndarray) -> tuple[float, ...]:
        """Its outputs for ``observations``, in one row, with zero for any that is not finite."""
        return tuple(np.nan_to_num(self._run(self._blank(observations)), posinf=0, neginf=0).ravel().tolist())

    def _blank(self, observations: np.ndarray) -> np.ndarray:
        """With the memory that a model begins with."""
        return np.pad(observations, [(0, 0), (0, self.memory)])

    def _find_layout(self, samples: np.ndarray, model_format: str) -> np.ndarray:
        """Ask for each sample alone: as a row or, if that fails, as a vector. Returns the answers."""
        try:
            return self._run(samples)
        except InputError as as_row:
            self._flat = True
            try:
                return self._run(samples)
            except InputError as as_vector:
                raise as_vector if model_format == "python" else as_row from None

    def _run(self, observations: np.ndarray) -> np.ndarray:
        if self.batched and (len(observations) > 1 or not self._flat):
            return self._ask(observations, (len(observations), self._outputs))
        # Both are copied: a function may write over its input, and may reuse the array that it returns.
        rows = observations.copy() if self._flat else observations[:, None].copy()
        return np.vstack([self._ask(row, (*row.shape[:-1], self._outputs)).copy() for row in rows])

    def _ask(self, observations: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        entry = self._entry
        try:
            outputs = np.asarray(self.function(observations), float)
        except (Exception, SystemExit) as error:
            entry.refuse(f"'{entry.value}' failed on {observations.shape[-1]} float32 inputs: {_gist(error)}")
        if self._chunked and outputs.size == np.prod(shape):
            outputs = outputs.reshape(shape)
        if outputs.shape != shape:
            given = (outputs[..., : -self.memory] if self.memory else outputs).shape[observations.ndim - 1 :]
            entry.refuse(
                f"'{entry.value}' must give {shape[-1] - self.memory} numbers for each state, not the shape {given}; "
                "for several actions at a time give 'chunk', and for one more number 'gripper_output'"
            )
        return outputs


def _digest(files: list[Path], name: str = "") -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files) + name.encode()).hexdigest()


def same_answers(first: ArrayLike, second: ArrayLike) -> bool:
    """But for rounding, which differs between batch sizes, libraries and processors."""
    return np.allclose(first, second, rtol=1e-3, atol=1e-4, equal_nan=True)


def _gist(error: BaseException) -> str:
    """An error's last line: TorchScript puts a whole traceback before it."""
    return f"{type(error).__name__}: {(str(error).strip().splitlines() or [''])[-1]}"
