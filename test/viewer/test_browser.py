"""The viewer and the reports in a real browser. One Chromium and one ``apg play`` serve all of these."""

import re
import shutil
import signal
import socket
import subprocess
import sys
from io import BytesIO
from urllib.parse import urlsplit

import msgspec
import numpy as np
import pytest
import viser
import yaml
from command_line import apg, changed_scene
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from support import POLICY, SCENE, require
from visualization_msgs.msg import MarkerArray
from websockets.sync.client import connect

from apg_ros.arm.kinematics import tool_position
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.world import build_world
from apg_ros.files.scene import load_scene
from apg_ros.ros import topics
from apg_ros.ros.frames import vector
from apg_ros.ros.system import NodeSpec, running, simulation
from apg_ros.settings import PARAMETERS
from apg_ros.viewer.editing import HANDLE_SIZE
from apg_ros.viewer.palette import BLUE, RED, rgb
from apg_ros.viewer.stage import CAMERA_POSITION, CAMERA_TARGET, FIELD_OF_VIEW

pytestmark = pytest.mark.realtime

PATIENCE = 120_000  # ms
COARSE = "?fixedDpr=0.25"  # WebGL runs in software here
HOSTILE = "<img src=x onerror=alert(1)>{alert(2)}"
SHELF = yaml.safe_load(SCENE.read_text())
UP = np.array([0.0, 0.0, 1.0])


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require(chromium, "chromium, on the PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


class Tab:
    """A page that notes every request, script error and dialog."""

    def __init__(self, browser, url, **options):
        self.page = page = browser.new_page(
            viewport={"width": 1000, "height": 620}, device_scale_factor=0.5, reduced_motion="reduce", **options
        )
        self.requests, self.mishaps = [], []
        page.set_default_timeout(PATIENCE)
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("websocket", lambda connection: self.requests.append(connection.url))
        page.on("pageerror", lambda error: self.mishaps.append(error))
        page.on("dialog", lambda dialog: self.mishaps.append(dialog.message))
        page.goto(url)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.close()

    @property
    def hosts(self):
        return {urlsplit(url.removeprefix("blob:")).netloc for url in self.requests} - {""}

    def press(self, name):
        self.page.get_by_role("button", name=name).dispatch_event("click")

    def shows(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def status_is(self, headline):
        expect(self.page.get_by_role("status").filter(has_text=headline)).to_be_visible()

    def field(self, group, name):
        self.page.get_by_role("tab", name="Parameters").click()
        title = self.page.get_by_text(re.compile(rf"^{group}\*?$"))  # starred while it is being edited
        form = self.page.locator("form").filter(has=title)
        field = form.locator(f"xpath=.//label[.='{name}']/following::input[1]")
        if not field.is_visible():
            form.locator(title).dispatch_event("click")
        return field

    def enter(self, group, name, text):
        field = self.field(group, name)
        field.fill(text)
        field.press("Enter")

    def drag_up(self, point, height):
        """By the upward arrow of the handle at ``point``, with the mouse."""
        grip = np.array(point) + 0.75 * HANDLE_SIZE * UP
        self.page.mouse.move(*self.pixel(grip))
        self.page.mouse.down()
        self.page.mouse.move(*self.pixel(grip + height * UP), steps=2)
        self.page.mouse.up()

    def pixel(self, point):
        box = self.page.locator("canvas[data-engine]").bounding_box()
        ahead = np.subtract(CAMERA_TARGET, CAMERA_POSITION)
        right = np.cross(ahead, UP)
        axes = np.array([right, np.cross(ahead, right), ahead])
        x, y, depth = axes @ (point - np.array(CAMERA_POSITION)) / np.linalg.norm(axes, axis=1)
        scale = box["height"] / 2 / np.tan(FIELD_OF_VIEW / 2) / depth
        return box["x"] + box["width"] / 2 + scale * x, box["y"] + box["height"] / 2 + scale * y

    def saved_scene(self):
        with self.page.expect_download() as download:
            self.press("Save as a scene file")
        return load_scene(download.value.path())


def open_viewer(browser, url):
    tab = Tab(browser, url + COARSE)
    tab.shows("Nearest gap")
    tab.page.add_style_tag(content=".mantine-Notifications-root{display:none}")  # of the software rendering
    return tab


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class TestPlay:
    """Each test leaves the arm at its goal."""

    @pytest.fixture(scope="class")
    @classmethod
    def url(cls, browser, tmp_path_factory):
        obstacles = [each | {"name": f"{each['name']} {HOSTILE}"} for each in SHELF["obstacles"]]
        scene = changed_scene(tmp_path_factory.mktemp("play"), obstacles=obstacles)
        code = "import sys; sys.modules.update(rclpy=None); from apg_ros.cli.main import main; sys.exit(main())"
        words = [sys.executable, "-c", code, "play", scene, "--policy", POLICY, "--port", "0"]
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                yield re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            finally:
                process.send_signal(signal.SIGINT)
                assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)

    @pytest.fixture(scope="class")
    @classmethod
    def tab(cls, browser, url):
        with open_viewer(browser, url) as tab:
            tab.status_is("Arrived")
            yield tab

    def test_the_page_needs_nothing_but_its_server_and_names_stay_text(self, tab, url):
        tab.shows(f"{HOSTILE}'.")
        assert tab.hosts == {urlsplit(url).netloc}
        assert not tab.mishaps

    def test_the_goal_is_dragged_with_the_mouse_and_the_arm_arrives(self, tab):
        tab.press("Cancel the goal")
        tab.status_is("Waiting")
        tab.drag_up(SHELF["goal"], 0.03)
        tab.status_is("Arrived")
        assert tab.saved_scene().goal == pytest.approx(SHELF["goal"] + 0.03 * UP, abs=0.005)

    def test_an_obstacle_is_added_dragged_and_deleted(self, tab):
        tab.press("cylinder")
        expect(tab.page.get_by_label("Chosen").first).to_have_value("'cylinder 1'")
        added = tab.saved_scene().obstacles[-1]
        tab.drag_up(added.position, -0.05)
        saved = (tab.saved_scene().obstacles[-1] for _ in range(20))  # the drag may not have been taken in yet
        moved = next(each for each in saved if each.position[2] != added.position[2])
        assert moved.position == pytest.approx(added.position - 0.05 * UP, abs=0.005)
        tab.press("Delete it")
        expect(tab.page.get_by_label("Chosen").first).to_have_value("(none)")
        assert len(tab.saved_scene().obstacles) == len(SHELF["obstacles"])
        tab.status_is("Arrived")

    def test_an_obstacle_is_chosen_by_a_click(self, tab):
        tab.page.mouse.click(*tab.pixel(np.array([0.6, 0.0, 0.354])))
        expect(tab.page.get_by_label("Chosen").first).to_have_value(f"'top {HOSTILE}'")

    def test_a_parameter_takes_effect_and_a_bad_value_is_refused(self, tab):
        tab.enter("guard", "margin", "0.12")
        tab.press("Run again")
        tab.status_is("Blocked")
        tab.enter("cell", "tool_size", "[0, 0, 50]")
        expect(tab.page.get_by_role("alert").filter(has_text="cell.tool_size")).to_be_visible()
        expect(tab.field("cell", "tool_size")).to_have_value("[0.0, 0.0, 0.0]")
        tab.enter("guard", "margin", "0.005")
        tab.press("Run again")
        tab.status_is("Arrived")

    def test_every_parameter_has_a_control_and_its_meaning(self, tab):
        tab.field("guard", "margin")
        forms = " ".join(tab.page.locator("form").all_text_contents())
        assert [name for name, each in PARAMETERS.items() if each.description not in forms] == []
        assert tab.page.locator("form label").count() >= len(PARAMETERS)

    def test_another_page_cannot_frame_it_and_it_reaches_no_other_server(self, tab, url):
        with socket.create_server(("127.0.0.1", 0)) as other:
            refused = """address => new Promise(resolve => {
                document.addEventListener("securitypolicyviolation", event => resolve(event.effectiveDirective));
                new WebSocket(address);
            })"""
            assert tab.page.evaluate(refused, f"ws://127.0.0.1:{other.getsockname()[1]}") == "connect-src"
        with tab.page.expect_console_message(lambda message: "frame-ancestors" in message.text):
            tab.page.evaluate(
                "url => document.body.append(Object.assign(document.createElement('iframe'), {src: url}))", url
            )


def test_a_report_opens_offline_and_replays_the_arm(browser, tmp_path):
    obstacles = [each | {"name": f"${HOSTILE}$"} for each in SHELF["obstacles"]]
    assert apg("adapt", changed_scene(tmp_path, obstacles=obstacles), tmp_path) == 0
    with Tab(browser, (tmp_path / "report.html").as_uri(), offline=True) as tab:
        expect(tab.page.get_by_role("row").last).to_contain_text(f"and '${HOSTILE}$', at ")
        expect(tab.page.locator("svg").filter(has_text="Orientation error")).to_be_visible()
        replay = tab.page.frame_locator("iframe")
        replay.locator("button:has(svg[class*=pause])").dispatch_event("click")

        def shows_at(seconds, colour):
            """Whether the replay has a path of about that colour, after a few more pictures at most."""
            clock = replay.get_by_role("textbox").first
            clock.fill(str(seconds))
            clock.press("Enter")
            shots = (tab.page.locator("iframe").screenshot() for _ in range(20))
            middles = (np.array(Image.open(BytesIO(shot)).convert("RGB"), int)[20:-50, 180:] for shot in shots)
            return any((np.abs(middle - rgb(colour)).max(axis=2) < 45).any() for middle in middles)

        assert shows_at(0.5, RED)
        assert shows_at(6, BLUE)
        assert not tab.hosts and not tab.mishaps


def forge(url, control, value):
    """Set a control as the page would, though the page has it disabled."""
    camera = {"wxyz": [1, 0, 0, 0], "position": [1, 1, 1], "look_at": [0, 0, 0], "up_direction": [0, 0, 1]}
    camera |= {"fov": 1, "near": 0.1, "far": 10, "image_height": 10, "image_width": 10}
    connection = connect(
        url.replace("http", "ws"), origin=url, subprotocols=[f"viser-v{viser.__version__}"], proxy=None
    )
    connection.send(msgspec.msgpack.encode({"type": "ViewerCameraMessage", **camera}))
    connection.send(msgspec.msgpack.encode({"type": "GuiUpdateMessage", "uuid": control, "updates": {"value": value}}))
    return connection


def tool_of(probe):
    pose = np.array(probe.last(topics.JOINT_STATES).position[:6])
    return tool_position(build_world(gen3_lite()), pose[None])[0][0]


def test_the_node_only_looks_and_stops_unless_it_is_given_control(browser, probe):
    ports = free_port(), free_port()
    looking, commanding = (f"http://127.0.0.1:{port}" for port in ports)
    nodes = [node for node in simulation(SCENE, POLICY, send_goal=False) if node.name != "koopman_model"]
    nodes.append(NodeSpec("apg_viewer", {"port": ports[0]}))
    second = NodeSpec("apg_viewer", {"port": ports[1], "control": True}, {"__node": "second_viewer"})
    probe.record(MarkerArray, topics.OBEYED, topics.LATCHED)
    probe.record(MarkerArray, topics.PATHS, topics.LATCHED)
    with running(nodes, probe.namespace), running([second], probe.namespace):
        probe.meet("apg_viewer", "second_viewer")
        probe.wait_for(lambda: probe.says("no goal") and probe.last(topics.OBEYED))
        start = tool_of(probe)
        with open_viewer(browser, looking) as tab:
            tab.shows("No goal.")
            assert [each.name for each in tab.saved_scene().obstacles] == [each["name"] for each in SHELF["obstacles"]]
            assert tab.page.get_by_role("button", name=re.compile("Enable|Clear|Delete")).count() == 0
            with forge(looking, tab.page.get_by_label("Adaptation").get_attribute("id"), False):
                expect(tab.page.get_by_role("alert").filter(has_text="only look and stop")).to_be_visible()
            tab.press("Stop")
            tab.status_is("Stopped")
            assert probe.get("apg_adapter", "enabled", "reach.authority") == [False, 1.0]

        with open_viewer(browser, commanding) as tab:
            tab.status_is("Stopped")
            tab.press("Enable")
            tab.shows("No goal.")
            tab.drag_up(start, 0.08)  # with no goal, the handle waits at the tool
            taken = probe.wait_for(lambda: probe.last(topics.PATHS)).markers[0].pose.position
            assert vector(taken) == pytest.approx(start + 0.08 * UP, abs=0.005)
            tab.press("Cancel the goal")

            tab.enter("sim", "gain", "0.9")
            probe.wait_for(lambda: probe.get("sim_arm", "sim.gain") == [0.9])
            assert probe.set("sim_arm", "sim.gain", 1.1).successful
            expect(tab.field("sim", "gain")).to_have_value("1.1")

            def obeyed():
                return {marker.text for marker in probe.last(topics.OBEYED).markers} - {""}

            shelf = obeyed()
            tab.press("sphere")
            probe.wait_for(lambda: obeyed() == shelf | {"sphere 1"})
            expect(tab.page.get_by_role("button", name="Delete it")).to_be_enabled()
            tab.press("Delete it")
            probe.wait_for(lambda: obeyed() == shelf)
            assert not tab.mishaps
