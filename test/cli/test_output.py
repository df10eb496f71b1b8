"""Nothing that a user had is lost: not an adapter, not their own files, not the record of a motion that went wrong."""

import os
import signal
import subprocess

import pytest
from command_line import apg, apg_process, changed_scene, open_scene, poses_in
from policies import python_policy
from pose_policy import pose_policy
from support import POLICY, SCENE

from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.cli import simulation
from apg_ros.cli.main import main
from apg_ros.errors import InputError
from apg_ros.files.output import output_folder, refuse_foreign
from apg_ros.files.scene import load_scene
from apg_ros.report.chart import new_chart, save_chart


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_failures_leave_the_adapter_as_it_was_and_keep_the_earlier_results(tmp_path):
    out = tmp_path / "out"
    assert apg("adapt", SCENE, out) == 0
    before = contents(out)
    assert apg("adapt", changed_scene(tmp_path, goal=[0.509, 0.035, -0.219]), out) == 1
    assert apg("adapt", SCENE, out, "--set", "learner.routes=0", "--set", "learner.budget=1") == 1
    assert "Not adapted" in (out / "report.html").read_text()
    assert not list(out.glob("episodes/*"))
    for name, content in before.items():
        if not name.name.startswith("."):
            assert (out / ("" if "adapter" in name.name else "earlier/0001") / name).read_bytes() == content
    assert apg("adapt", open_scene(tmp_path), out) == 0
    assert apg("run", SCENE, out, "--adapter", out) == 0


def test_another_policy_s_folder_is_refused_before_any_work(tmp_path, capsys):
    scene, out = open_scene(tmp_path), tmp_path / "out"
    assert apg("adapt", scene, out) == 0
    before = contents(out)
    assert apg("adapt", scene, out, policy=pose_policy(tmp_path)) == 2
    assert "another policy" in capsys.readouterr().err
    assert contents(out) == before


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["adapt", SCENE, "--policy", POLICY], "report.html"),
        (["adapt", SCENE, "--policy", POLICY], "episodes/episode_0002.csv"),
        (["run", SCENE, "--policy", POLICY], "trials/trial_0001.csv"),
        (["run", SCENE, "--policy", POLICY], "trials"),
        (["bench", SCENE, "--methods", "policy"], "table.md"),
        (["bench", SCENE, "--methods", "policy"], "settings.json"),
        (["reproduce", "cartpole-lqr"], "curve.csv"),
        (["pretrain"], "reach.onnx"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_a_user_s_file_in_a_result_s_place_is_refused_and_left(tmp_path, capsys, words, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("time,mine\n")
    assert main([*map(str, words), "--out", str(tmp_path)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert name in line
    assert list(contents(tmp_path).values()) == [b"time,mine\n"]


def test_a_rerun_replaces_only_its_own_good_results(tmp_path):
    out, start = tmp_path / "out", [-0.1, -0.8, 1.0, 1.5, 1.3, 1.4]
    assert apg("run", open_scene(tmp_path, trials=[start] * 3), out) == 0
    kept = (out / "trials/trial_0001.csv").read_bytes()
    (out / "trials/trial_2024.csv").write_bytes(kept)
    (out / "trials/trial_0002.csv").write_bytes(kept + b"# a note\n")
    assert apg("run", open_scene(tmp_path), out) == 0
    assert sorted(str(file.relative_to(out)) for file in out.rglob("*.*") if not file.name.startswith(".")) == [
        "earlier/0001/trials/trial_0002.csv",
        "trials.html",
        "trials/trial_0001.csv",
        "trials/trial_2024.csv",
    ]


def test_our_charts_are_known_as_ours_and_a_user_s_own_figure_is_not(tmp_path):
    chart = new_chart("title", "x", "y")
    save_chart(chart, tmp_path / "ours.svg")
    chart.figure.savefig(tmp_path / "theirs.svg")
    refuse_foreign(tmp_path / "ours.svg")
    (tmp_path / "released.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 520 400" width="520" '
        'style="font:12px sans-serif;background:white"></svg>'
    )
    refuse_foreign(tmp_path / "released.svg")
    with pytest.raises(InputError, match="not written by apg"):
        refuse_foreign(tmp_path / "theirs.svg")


def test_a_folder_from_before_results_were_listed_is_taken(tmp_path):
    scene, out = open_scene(tmp_path), tmp_path / "out"
    assert apg("run", scene, out) == 0
    (out / ".apg_replaceable.json").unlink()
    before = contents(out)
    assert apg("run", scene, out) == 0
    assert contents(out / "earlier/0001") == before


@pytest.mark.parametrize("words", [["run", SCENE, "--policy", POLICY], ["scenes"], ["reproduce", "cartpole-lqr"]])
def test_a_second_command_in_one_folder_is_refused(tmp_path, capsys, words):
    with output_folder(tmp_path):
        assert main([*map(str, words), "--out", str(tmp_path)]) == 2
    assert "another apg is writing" in capsys.readouterr().err
    assert not contents(tmp_path)


def test_a_motion_that_ends_in_a_fault_is_kept_and_its_contact_is_told(tmp_path, capsys, monkeypatch):
    """The simulator has the shelf, and the guard is not told of it."""
    scene, out = changed_scene(tmp_path, obstacles=[]), tmp_path / "out"
    assert apg("run", scene, out) == 0
    shelf = load_scene(SCENE).obstacles
    with monkeypatch.context() as patch:
        patch.setattr(simulation, "open_simulator", lambda name, _, *settings: MujocoArm(shelf, *settings))
        assert apg("run", scene, out) == 1
    assert "CONTACT between" in capsys.readouterr().err
    assert (out / "trials.html").read_text().count("<td>CONTACT between") == 5
    crashes = contents(out / "trials")
    assert len(crashes) == 5
    assert apg("run", scene, out) == 0
    assert contents(out / "earlier/0002/trials") == crashes


@pytest.mark.parametrize(
    ("mishap", "status", "words"),
    [
        ("return np.full((len(x), 3), np.nan)", 2, "gave NaN"),
        (f"signal.raise_signal({signal.SIGTERM})", 130, "interrupted"),
    ],
    ids=["error", "signal"],
)
def test_a_motion_that_is_cut_short_is_kept_and_reported(tmp_path, mishap, status, words):
    """The policy is well behaved in the model, and fails after a second on the arm."""
    source = f"""
import inspect, signal
ticks = 0
def act(x):
    global ticks
    frame = inspect.currentframe()
    while frame and frame.f_code.co_qualname != "Controller.tick":
        frame = frame.f_back
    ticks += bool(frame)
    if frame and ticks == 40:
        {mishap}
    return x.clip(-0.1, 0.1)
"""
    policy = python_policy(tmp_path, source, observation=["goal_position_rel"], action="tool_velocity")
    assert apg("adapt", open_scene(tmp_path), tmp_path, policy=policy) == status
    assert len(poses_in(tmp_path / "episodes/episode_0001.csv")) >= 35
    assert words in (tmp_path / "report.html").read_text()
    assert (tmp_path / "adapter.safetensors").exists()


def test_the_work_is_finished_when_nobody_reads_the_output(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = apg_process("run", open_scene(tmp_path), tmp_path / "größer")
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=ascii_only, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
    assert "1 of 1 trials solved" in (tmp_path / "größer/trials.html").read_text()


def test_an_unusable_adapter_or_folder_gets_one_line_before_any_work(tmp_path, capsys):
    (tmp_path / "file").touch()
    (tmp_path / "odd/adapter.safetensors").mkdir(parents=True)
    (tmp_path / "loop").symlink_to("loop")
    for command, out, more in [
        *((command, out, []) for command in ("adapt", "run") for out in ("file", "file/below", "loop", "x" * 300)),
        *(("run", "out", ["--adapter", tmp_path / adapter]) for adapter in ("file", "odd", "loop")),
        ("adapt", "odd", []),
    ]:
        assert apg(command, SCENE, tmp_path / out, *more) == 2
        said = capsys.readouterr()
        assert (said.out, len(said.err.splitlines())) == ("", 1)
