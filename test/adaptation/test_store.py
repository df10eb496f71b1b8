"""Stored adapters: they come back whole, only beside their own policy, and no save loses what was learned."""

import resource
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import onnx
import pytest
from policies import DATA, linear_policy, python_policy
from safetensors import safe_open
from support import POLICY, SCENE

from apg_ros.adaptation.detours import Detour
from apg_ros.adaptation.file_format import decode
from apg_ros.adaptation.store import BACKUP_NAME, FILE_NAME, LOCK_NAME, load_adapter, save_adapter, stored_adapter
from apg_ros.adaptation.updates import blank_actor
from apg_ros.arm.robot import gen3_lite
from apg_ros.cli.main import main
from apg_ros.dynamics.model import nominal_fit
from apg_ros.errors import InputError
from apg_ros.policy.policy import Policy

FIT = nominal_fit(gen3_lite())
RELEASED = DATA / "adapters/version_1" / FILE_NAME
WEIGHTS = np.linspace(-1, 1, 90).reshape(15, 6)


def detours(count, seed):
    random = np.random.default_rng(seed)
    actors = [blank_actor(random.normal(size=6), random) for _ in range(count)]
    for actor in actors:
        actor.weights[-3][:] = random.normal(size=(64, 6))
    return tuple(Detour(random.normal(size=3), actor, 1 + random.random()) for actor in actors)


def goals(adapter):
    return [tuple(detour.goal) for detour in adapter]


def held(folder, policy):
    return goals(load_adapter(folder, policy)[0])


@pytest.fixture
def saved(tmp_path, policy):
    adapter = detours(12, seed=0)
    save_adapter(tmp_path / "adapter", adapter, FIT, policy)
    return tmp_path / "adapter", adapter


def test_an_adapter_comes_back_whole_beside_a_copy_of_its_policy(saved, tmp_path):
    folder, adapter = saved
    (tmp_path / "renamed.onnx").write_bytes(POLICY.with_suffix(".onnx").read_bytes())
    (tmp_path / "copy.yaml").write_text(POLICY.read_text().replace("reach.onnx", "renamed.onnx"))
    loaded, fit = load_adapter(folder, Policy(tmp_path / "copy.yaml"))
    inputs = np.random.default_rng(1).normal(size=(5, 24))
    assert fit.to_json() == FIT.to_json()
    for before, after in zip(adapter, loaded, strict=True):
        assert (before.goal == after.goal).all() and before.duration == after.duration
        assert (before.actor(inputs) == after.actor(inputs)).all()


def test_an_adapter_is_refused_beside_another_policy(saved, tmp_path, policy):
    (tmp_path / "rescaled.yaml").write_text(
        POLICY.read_text().replace("reach.onnx", str(POLICY.with_suffix(".onnx"))) + "action_scale: 2\n"
    )
    for other in linear_policy(tmp_path, np.zeros((15, 6))), tmp_path / "rescaled.yaml":
        with pytest.raises(InputError, match="another policy"):
            load_adapter(saved[0], Policy(other))
        with pytest.raises(InputError, match="another policy"):
            save_adapter(saved[0], (), FIT, Policy(other))
    assert held(saved[0], policy) == goals(saved[1])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-100], "damaged"),
        (lambda content: b"", "damaged"),
        (lambda content: content[:-4] + np.float32("nan").tobytes(), "its checksum does not match"),
        (lambda content: RELEASED.read_bytes()[:-4] + np.float32("nan").tobytes(), "must be finite"),
        (lambda content: content.replace(b'"version":"2"', b'"version":"9"'), "upgrade apg_ros"),
        (lambda content: content.replace(b'"version":"2"', b'"version":"1"'), "its checksum does not match"),
    ],
)
def test_a_damaged_or_newer_adapter_is_refused_and_never_replaced(saved, policy, damage, message):
    file = saved[0] / FILE_NAME
    file.write_bytes(damaged := damage(file.read_bytes()))
    with pytest.raises(InputError, match=message):
        load_adapter(saved[0], policy)
    with pytest.raises(InputError, match=message):
        save_adapter(saved[0], saved[1], FIT, policy)
    assert file.read_bytes() == damaged


def test_a_save_that_runs_out_of_room_leaves_the_last_adapter_whole(saved, policy):
    folder, adapter = saved
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, usual[1]))
    try:
        with pytest.raises(InputError, match="cannot be written"):
            save_adapter(folder, 3 * adapter, FIT, policy)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert len(load_adapter(folder, policy)[0]) == len(adapter)
    assert sorted(file.name for file in folder.iterdir()) == [LOCK_NAME, FILE_NAME, BACKUP_NAME]


@pytest.mark.parametrize("written", [0.5, 2], ids=["while the last is copied", "while the new one is written"])
def test_a_kill_during_a_save_leaves_the_last_adapter_whole(saved, policy, written):
    folder, adapter = saved
    before = (folder / FILE_NAME).read_bytes()
    program = f"""
import pathlib, resource, signal
from apg_ros.adaptation.store import Policy, load_adapter, save_adapter
folder, policy = pathlib.Path("{folder}"), Policy(pathlib.Path("{POLICY}"))
adapter, fit = load_adapter(folder, policy)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # so the kernel kills it in the middle of a write
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, ({int(written * len(before))},) * 2)
save_adapter(folder, 3 * adapter, fit, policy)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGXFSZ
    assert (folder / FILE_NAME).read_bytes() == before
    save_adapter(folder, adapter[:1], FIT, policy, replaces=adapter)
    assert len(load_adapter(folder, policy)[0]) == 1


@pytest.mark.parametrize("version", ["version_1", "version_2"])
def test_an_adapter_of_each_version_opens_whole_and_still_drives_its_scene(tmp_path, policy, capsys, version):
    folder = DATA / "adapters" / version
    (detour,), fit = load_adapter(folder, policy)
    with safe_open(folder / FILE_NAME, "numpy") as stored:
        assert (detour.actor.weights[-1] == stored.get_tensor("0.linear")).all()
        assert fit.samples and replace(fit, inputs=fit.inputs[..., :1]).to_json() == stored.metadata()["model"]
        assert not fit.inputs[..., 1:].any()  # neither file lifts its commands
    assert main(["run", str(SCENE), "--policy", str(POLICY), "--adapter", str(folder), "--out", str(tmp_path)]) == 0
    assert "5 of 5" in capsys.readouterr().out


def test_a_flipped_bit_anywhere_is_refused(tmp_path, policy):
    file = save_adapter(tmp_path, detours(1, seed=0), FIT, policy)
    content = file.read_bytes()
    header = 8 + int.from_bytes(content[:8], "little")
    # Every bit of the length and of the keys that say how the file is checked, and one bit in a sample of all bytes.
    starts = [
        0,
        content.index(b'"version"'),
        content.index(b'"checksum"'),
        content.index(b'"__metadata__"'),
        header - 8,
    ]
    flips = [(start + offset, bit) for start in starts for offset in range(16) for bit in range(8)]
    flips += [(place, place % 8) for place in [*range(0, header, 3), *range(header, len(content), 37)]]
    for place, bit in flips:
        damaged = bytearray(content)
        damaged[place] ^= 1 << bit
        with pytest.raises(InputError, match="damaged"):
            decode(bytes(damaged), file, policy)


def with_external_weights(folder, location):
    file = linear_policy(folder, WEIGHTS)
    (folder / location).parent.mkdir(exist_ok=True)
    model = onnx.load(folder / "model.onnx")
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, location=location, size_threshold=0)
    return file


@pytest.mark.parametrize("location", ["model.onnx.data", "weights/größe.bin", "w" * 200], ids=lambda name: name[:20])
def test_the_least_change_to_an_onnx_model_s_external_weights_makes_it_another_policy(tmp_path, location):
    (tmp_path / "policy").mkdir()
    save_adapter(tmp_path, (), FIT, Policy(with_external_weights(tmp_path / "policy", location)))
    moved = (tmp_path / "policy").rename(tmp_path / "moved")
    load_adapter(tmp_path, Policy(moved / "policy.yaml"))
    weights = bytearray((moved / location).read_bytes())
    weights[0] ^= 1
    (moved / location).write_bytes(weights)
    with pytest.raises(InputError, match="another policy"):
        load_adapter(tmp_path, Policy(moved / "policy.yaml"))


def test_a_version_1_adapter_opens_beside_its_model_with_external_weights():
    folder = DATA / "adapters/version_1_external"
    assert load_adapter(folder, Policy(folder / "policy.yaml"))[0] == ()


def test_a_python_policy_whose_weights_change_is_another_policy_but_rounding_is_no_change(tmp_path):
    weights = tmp_path / "weights.npy"
    file = python_policy(tmp_path, f"def act(x): return x @ np.load({str(weights)!r})")
    np.save(weights, WEIGHTS)
    save_adapter(tmp_path, (), FIT, Policy(file))
    np.save(weights, WEIGHTS.astype(np.float32))
    load_adapter(tmp_path, Policy(file))
    for row in range(len(WEIGHTS)):
        np.save(weights, WEIGHTS + 0.01 * np.eye(len(WEIGHTS))[:, [row]])
        with pytest.raises(InputError, match="now gives other answers"):
            load_adapter(tmp_path, Policy(file))


def test_a_save_keeps_the_detours_and_the_model_that_its_caller_never_loaded(tmp_path, policy):
    shutil.copy(RELEASED, tmp_path)
    released, learned = load_adapter(tmp_path, policy)
    new = detours(2, seed=1)
    for adapter in new, (), (), released + new:
        save_adapter(tmp_path, adapter, FIT, policy)
        assert held(tmp_path, policy) == goals(released + new)
    assert load_adapter(tmp_path, policy)[1].to_json() == learned.to_json()
    save_adapter(tmp_path, (), replace(FIT, samples=7), policy)
    assert load_adapter(tmp_path, policy)[1].samples == 7
    assert sorted(file.name for file in tmp_path.glob("*.safetensors")) == [FILE_NAME, BACKUP_NAME]


def test_replaced_detours_and_a_stranger_s_backup_stay_in_backups(saved, policy):
    folder, adapter = saved
    (folder / BACKUP_NAME).write_bytes(b"of another policy")
    for _ in range(4):
        save_adapter(folder, adapter[:1], FIT, policy, replaces=adapter)
    assert held(folder, policy) == goals(adapter[:1])
    _, first, second = sorted(folder.glob("previous_*"))
    assert first.read_bytes() == b"of another policy"
    assert goals(decode(second.read_bytes(), second, policy)[0]) == goals(adapter)


def test_saves_at_the_same_time_all_count(tmp_path, policy):
    adapter = detours(8, seed=0)
    with ThreadPoolExecutor(len(adapter)) as pool:
        list(pool.map(lambda detour: save_adapter(tmp_path, (detour,), FIT, policy), adapter))
    assert sorted(held(tmp_path, policy)) == sorted(goals(adapter))


def test_an_unreadable_adapter_is_not_taken_for_none(tmp_path, policy):
    assert stored_adapter(tmp_path / "new", policy)[0] == ()
    (tmp_path / FILE_NAME).mkdir()
    with pytest.raises(InputError, match="cannot be read"):
        stored_adapter(tmp_path, policy)
