"""The formats that a policy's model comes in. Each loader gives a function of observations, and the files behind it.

A loader is given the policy file's keys, the length of an observation, and the robot.
All but ONNX and a stand-in can run code as they load, so a format is never guessed: the policy file has to name it.
"""

import os
import pickle
import re
import sys
import warnings
from collections.abc import Callable
from functools import reduce
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from apg_ros.arm.robot import Robot
from apg_ros.files.document import Entry
from apg_ros.policy.stand_in import StandIn
from apg_ros.resources import user_path

Function = Callable[[np.ndarray], Any]
Loaded = tuple[Function, list[Path]]

RECURRENT = "a recurrent model cannot be forecast; use one whose only memory is the observation 'last_action'"
LIKELY_FORMATS = {
    ".pt": "torchscript",
    ".pth": "torchscript",
    ".zip": "stable_baselines3",
    ".safetensors": "topic",
}
# How ONNX's protobuf names a file of weights: the key 'location', then the length of the value, as a varint.
EXTERNAL_LOCATION = re.compile(rb"\n\x08location\x12([\x80-\xff]?[\x00-\x7f])")


def onnx(keys: dict[str, Entry], width: int, robot: Robot) -> Loaded:
    entry = keys["model"]
    likely = "python" if ":" in entry.text() else LIKELY_FORMATS.get(Path(entry.text()).suffix)
    if likely:
        entry.refuse(f"'{entry.value}' is not an ONNX model. If you trust it to run code, add 'format: {likely}'")
    path = _file(entry)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # threads only slow such small batches
    options.log_severity_level = 4  # fatal errors only
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class
        entry.refuse(f"'{entry.value}' is not an ONNX model that can be run: {error}")
    first, *others = session.get_inputs()
    if others:
        names = ", ".join(each.name for each in session.get_inputs())
        entry.refuse(f"'{entry.value}' must have one input, not {names}. If these carry a hidden state: {RECURRENT}")
    _check_width(entry, first.shape[-1] if first.shape else 1, width)
    name = first.name
    outputs = [session.get_outputs()[0].name]
    return lambda observations: session.run(outputs, {name: observations})[0], [path]


def external_data(model: Path) -> list[Path]:
    """The other files in which an ONNX model keeps weights."""
    content = model.read_bytes()
    names = set()
    for match in EXTERNAL_LOCATION.finditer(content):
        length = sum((byte & 0x7F) << (7 * place) for place, byte in enumerate(match[1]))
        names.add(os.fsdecode(content[match.end() : match.end() + length]))
    # An entry of the model's metadata may have that key too, and name no file.
    return [model.parent / name for name in sorted(names) if os.path.isfile(model.parent / name)]


def torchscript(keys: dict[str, Entry], width: int, robot: Robot) -> Loaded:
    import torch
    from torch.jit._recursive import wrap_cpp_module

    path = _file(keys["model"])
    torch.set_num_threads(1)
    # People's exports are in this format, but torch has no public loader for it any more.
    import_module_file: Any = torch._C.import_ir_module  # its type stub lacks the last argument, restore_shapes
    loaded = import_module_file(torch._C.CompilationUnit(), str(path), torch.device("cpu"), {}, False)
    module = wrap_cpp_module(loaded).eval()

    def run(observations: np.ndarray) -> np.ndarray:
        # The optimiser would stall a control tick each time that it meets another number of rows.
        with torch.no_grad(), torch.jit.optimized_execution(False):
            outputs = module(torch.from_numpy(observations))
        return (outputs[0] if isinstance(outputs, tuple) else outputs).numpy()

    return run, [path]


def stable_baselines3(keys: dict[str, Entry], width: int, robot: Robot) -> Loaded:
    if not find_spec("stable_baselines3"):
        keys["format"].refuse("needs the package stable-baselines3; install it with pip")
    import torch
    from gymnasium import spaces
    from stable_baselines3.common.save_util import load_from_zip_file

    entry = keys["model"]
    files = [_file(keys[key]) for key in ("model", "normalizer") if key in keys]
    torch.set_num_threads(1)
    # Only the policy is rebuilt, so the algorithm need not be named, and its schedules need not unpickle.
    unneeded = dict.fromkeys(["learning_rate", "lr_schedule", "clip_range"], 0.0)
    with warnings.catch_warnings(action="ignore"):
        saved, weights, _ = load_from_zip_file(files[0], custom_objects=unneeded, device="cpu")
    if any("lstm" in name for name in weights["policy"]):
        entry.refuse(f"'{entry.value}' has an LSTM, and {RECURRENT}")
    if not saved or "policy_class" not in saved:
        raise ValueError("its policy class cannot be imported; install the package that it was trained with")
    space = saved["observation_space"]
    options = {"use_sde": True} if saved.get("use_sde") else {}
    policy = saved["policy_class"](space, saved["action_space"], lambda _: 0.0, **options | saved["policy_kwargs"])
    policy.load_state_dict(weights["policy"])
    normalizer = pickle.loads(files[1].read_bytes()) if "normalizer" in keys else None
    parts = {name: spaces.flatdim(part) for name, part in space.items()} if isinstance(space, spaces.Dict) else {}
    _check_width(entry, spaces.flatdim(space), width, f", in the order {parts}" if parts else "")

    def run(observations: np.ndarray) -> np.ndarray:
        seen: Any = observations
        if parts:
            seen = dict(zip(parts, np.split(seen, np.cumsum(list(parts.values()))[:-1], axis=-1), strict=True))
        return policy.predict(normalizer.normalize_obs(seen) if normalizer else seen, deterministic=True)[0]

    return run, files


def python(keys: dict[str, Entry], width: int, robot: Robot) -> Loaded:
    entry = keys["model"]
    source, _, attributes = entry.text().partition(":")
    if not attributes:
        entry.expected("an import path or a file, and a function: 'my_package.reach:act', or 'reach.py:act'")
    path = (entry.file.parent / source).resolve()
    if str(path.parent) not in sys.path:  # as for a script, so that it can import its neighbours
        sys.path.insert(0, str(path.parent))
    module: Any = import_module(path.name.removesuffix(".py"))
    if path.suffix == ".py" and Path(module.__file__).resolve() != path:
        raise ImportError(f"its name is taken by {module.__file__}; rename it")
    return reduce(getattr, attributes.split("."), module), [Path(module.__file__)]


def topic(keys: dict[str, Entry], width: int, robot: Robot) -> Loaded:
    path = _file(keys["model"])
    return StandIn.load(robot, path), [path]


FORMATS = {loader.__name__: loader for loader in (onnx, torchscript, stable_baselines3, python, topic)}


def _file(entry: Entry) -> Path:
    path = entry.file.parent / user_path(entry.text())
    try:
        path.open("rb").close()
    except OSError as error:
        entry.refuse(f"cannot read '{entry.value}' beside this file: {error.strerror}")
    return path


def _check_width(entry: Entry, taken: object, listed: int, layout: str = "") -> None:
    if isinstance(taken, int) and taken != listed:
        entry.refuse(f"'{entry.value}' takes {taken} numbers{layout}, but 'observation' lists {listed}")
