"""Every value in a parameter file, or after -p, is applied or refused."""

import pytest
from support import ROOT

from apg_ros.errors import InputError
from apg_ros.files.overrides import SHARED, Overrides

ADAPTER = ["enabled", "obstacle_sources", *(name for name in SHARED if not name.startswith(("sim.", "koopman.")))]


@pytest.fixture
def settle(tmp_path):
    def settle(text, *words, node="apg_adapter", declared=ADAPTER):
        (tmp_path / "params.yaml").write_text(text)
        overrides = Overrides(node, ["-r", "__ns:=/sim", "--params-file", str(tmp_path / "params.yaml"), *words])
        overrides.check(declared)
        return overrides

    return settle


def section(name, values="guard: {margin: 0.05}"):
    return f"'{name}': {{ros__parameters: {{{values}}}}}\n"


@pytest.mark.parametrize(
    "name", ["/**", "apg_adapter", "/apg_adapter", "/sim/apg_adapter", "sim/apg_adapter", "/**/apg_adapter", "/*/*"]
)
def test_a_section_for_this_node_is_applied(settle, name):
    assert settle(section(name)).values == {"guard.margin": 0.05}


@pytest.mark.parametrize("name", ["/gen3_lite/apg_adapter", "/gen3_lite/**", "adapter", "/sim/adapter_node"])
def test_a_section_that_would_be_passed_over_is_refused(settle, name):
    with pytest.raises(InputError, match=r"'guard\.margin' stands under .* this node is '/sim/apg_adapter'"):
        settle(section("/**", "cost.goal: 2") + section(name))


def test_one_file_may_serve_several_arms_and_other_people_s_nodes(settle):
    text = section("/real/apg_adapter") + section("/sim/apg_adapter", "guard.margin: 0.01")
    text += section("rviz2", "enabled: true") + section("/**", "frame_prefix: left")
    assert settle(text).values == {"guard.margin": 0.01, "frame_prefix": "left"}


def test_a_renamed_node_keeps_to_its_own_section(settle):
    text = section("apg_adapter") + section("/sim/second", "cost.goal: 2")
    assert settle(text, "-r", "__node:=second").values == {"cost.goal": 2}


def test_a_tuning_value_reaches_the_node_that_uses_it(settle):
    text = section("apg_adapter", "koopman.learn: false, enabled: true")
    assert settle(text).values["enabled"]
    assert settle(text, node="koopman_model", declared=["koopman.learn"]).values == {"koopman.learn": False}


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        (section("apg_adapter", "max_speed: 0.1"), [], "has no parameter 'max_speed'"),
        (section("/**", "guard.slowness: 0.1"), [], "has no parameter 'guard.slowness'"),
        (section("/**", "margin: 0.1"), [], "did you mean 'guard.margin'"),
        (section("/**"), ["-p", "sim.gain:=0.8"], "'sim.gain'; it is another node's"),
        (section("/**"), ["-p", "careful:=true"], "has no parameter 'careful'"),
        (section("/**"), ["-p", "enabled=true"], "-p takes NAME:=VALUE"),
    ],
)
def test_a_value_that_nothing_would_use_is_refused(settle, text, words, message):
    with pytest.raises(InputError, match=message):
        settle(text, *words)


def test_of_two_limits_the_stricter_holds_and_every_value_that_gives_way_is_noted(settle):
    text = section("/**", "reach.speed_scale: 0.1, guard.tool_speed: 2, guard.margin: 0.02, cost.goal: 2")
    later = ["reach.speed_scale:=0.3", "guard.tool_speed:=0.2", "guard.margin:=0.01", "cost.goal:=3"]
    settled = settle(text, *(word for each in later for word in ("-p", each)))
    assert list(settled.values.values()) == [0.1, 0.2, 0.02, 3]
    assert [note.split()[0] for note in settled.notes] == list(settled.values)


@pytest.mark.parametrize("words", [[], ["-p", "guard.margin:=0.01", "-p", "cost.goal:=1"]], ids=["alone", "replaced"])
@pytest.mark.parametrize("name", ["guard.margin", "cost.goal"])
def test_a_quoted_number_is_refused(settle, name, words):
    with pytest.raises(InputError, match=f"{name} must be a number .*without quotes, not '0.02'"):
        settle(section("/**", f'{name}: "0.02"'), *words)


def test_every_source_of_obstacles_that_is_named_anywhere_is_needed(settle):
    settled = settle(section("/**", "obstacle_sources: lidar"), "-p", "obstacle_sources:=moveit_scene")
    assert settled.values["obstacle_sources"] == "lidar,moveit_scene"


def test_the_shipped_file_suits_every_node(settle):
    assert not settle((ROOT / "config/parameters.yaml").read_text(), node="kortex_arm", declared=["robot_ip"]).notes
