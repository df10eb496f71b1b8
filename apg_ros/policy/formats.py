"""The formats that a policy's model comes in. Each loader gives a function of observations, and the files behind it.

A loader is given the policy file's keys, the length of an observation, and the robot.
All but ONNX and a stand-in can run code as they load, so a format is never guessed: the policy file has to name it.
"""

import os
import pickle
import re
import sys
import warnings
import zipfile
from functools import partial, reduce
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime

from apg_ros.arm.robot import Robot
from apg_ros.files.document import Entry
from apg_ros.policy.signature import Function, Slot, as_function
from apg_ros.policy.stand_in import StandIn
from apg_ros.resources import user_path


class Loaded(NamedTuple):
    function: Function  # of rows, as ``signature`` describes them
    files: list[Path]
    memory: int = 0  # numbers that end each row, going in and coming out


RECURRENT = "export it as ONNX, with its hidden state as an input and an output, and name those in 'memory'"
LIKELY_FORMATS = {
    ".pt": "torchscript",
    ".pth": "torchscript",
    ".pt2": "torch_export",
    ".zip": "stable_baselines3",
    ".safetensors": "topic",
}
EXPORT_TORCH = "load it into its model, and call torch.onnx.export(model, (torch.zeros(1, {width}),), 'policy.onnx')"
EXPORT_KERAS = "call keras.saving.load_model(FILE).export('policy.onnx', format='onnx')"
# What else people have, and how each becomes a model that can be run.
OTHER_KINDS = {
    ".ckpt": ("a training checkpoint", EXPORT_TORCH),
    ".h5": ("a Keras model", EXPORT_KERAS),
    ".keras": ("a Keras model", EXPORT_KERAS),
    ".tflite": ("a TensorFlow Lite model", "run: python -m tf2onnx.convert --tflite FILE --output policy.onnx"),
    ".pb": ("a TensorFlow model", "run: python -m tf2onnx.convert --saved-model FOLDER --output policy.onnx"),
    ".pkl": ("a pickle", "load it in a function of your own, and give 'format: python' and 'model: file.py:function'"),
}
ONNX_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}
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
    inputs = []
    for each in session.get_inputs():
        if each.type not in ONNX_TYPES:
            entry.refuse(f"'{entry.value}' takes '{each.name}' as {each.type}; export it with float32 inputs")
        shape = tuple(size if isinstance(size, int) else None for size in each.shape)
        inputs.append(Slot(each.name, shape or (None, None), np.dtype(ONNX_TYPES[each.type])))
    outputs = [each.name for each in session.get_outputs()]
    function, memory = as_function(keys, width, inputs, outputs, partial(session.run, None))
    return Loaded(function, [path], memory)


def torch_export(keys: dict[str, Entry], width: int, robot: Robot) -> Loaded:
    import torch
    from torch.export.passes import move_to_device_pass
    from torch.utils import _pytree as pytree

    path = _file(keys["model"])
    torch.set_num_threads(1)
    with path.open("rb") as stream:
        program = move_to_device_pass(torch.export.load(stream), "cpu")
    examples = {node.name: node.meta.get("val") for node in program.graph.nodes}
    inputs = []
    for name in program.graph_signature.user_inputs:
        example = examples[str(name)]
        shape = tuple(size if isinstance(size, int) else None for size in example.shape)
        inputs.append(Slot(str(name), shape, torch.zeros(0, dtype=example.dtype).numpy().dtype))
    module = program.module()
    layout = program.call_spec.in_spec

    def run(given: dict[str, np.ndarray]) -> list[np.ndarray]:
        arguments, keywords = pytree.tree_unflatten([torch.from_numpy(given[slot.name]) for slot in inputs], layout)
        with torch.no_grad():
            return [each.numpy() for each in pytree.tree_leaves(module(*arguments, **keywords))]

    # Outputs have no names of their own, unless the model returns a dictionary. They are then numbered from 0.
    count = len(program.graph_signature.user_outputs)
    returned = pytree.tree_unflatten(range(count), program.call_spec.out_spec)
    named = isinstance(returned, dict) and len(returned) == count
    function, memory = as_function(keys, width, inputs, list(map(str, returned if named else range(count))), run)
    return Loaded(function, [path], memory)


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

    return Loaded(run, [path])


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
        entry.refuse(f"'{entry.value}' has an LSTM; {RECURRENT}")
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

    return Loaded(run, files)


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
    return Loaded(reduce(getattr, attributes.split("."), module), [Path(module.__file__)])


def topic(keys: dict[str, Entry], width: int, robot: Robot) -> Loaded:
    path = _file(keys["model"])
    return Loaded(StandIn.load(robot, path), [path])


def trajectory(keys: dict[str, Entry], width: int, robot: Robot) -> Loaded:
    """There is no model: what the node publishes is followed, and to a goal this policy adds nothing."""
    return Loaded(np.zeros_like, [])


FORMATS = {
    loader.__name__: loader
    for loader in (onnx, torch_export, torchscript, stable_baselines3, python, topic, trajectory)
}


def refuse_other_kinds(entry: Entry, width: int) -> None:
    """Name a model file that no format can run, and say how to export it."""
    path = entry.file.parent / user_path(entry.text())
    kind, advice = OTHER_KINDS.get(path.suffix, ("", ""))
    if (path / "config.json").is_file() or (path.suffix == ".safetensors" and path.with_name("config.json").is_file()):
        kind, advice = "a checkpoint such as LeRobot's", "run it as a node, as examples/lerobot_bridge.py does"
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            members = {name.partition("/")[2] for name in archive.namelist()}
        if "data.pkl" in members and "constants.pkl" not in members:
            kind, advice = "a checkpoint from torch.save", EXPORT_TORCH
    if kind:
        entry.refuse(f"'{entry.value}' is {kind}, which cannot be run as it is; {advice.format(width=width)}")


def _file(entry: Entry) -> Path:
    path = entry.file.parent / user_path(entry.text())
    try:
        path.open("rb").close()
    except OSError as error:
        entry.refuse(f"cannot read '{entry.value}' beside this file: {error.strerror}")
    return path


def _check_width(entry: Entry, taken: int, listed: int, layout: str = "") -> None:
    if taken != listed:
        entry.refuse(f"'{entry.value}' takes {taken} numbers{layout}, but 'observation' lists {listed}")
