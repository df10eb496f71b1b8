"""A looping SVG of the arm before and after, side by side. matplotlib cannot write an SVG that moves."""

import xml.etree.ElementTree as ET
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from apg_ros.arm.kinematics import link_frames, tool_pose
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.rotations import rotation_from_rpy
from apg_ros.files.atomic import write_atomically
from apg_ros.files.motion import Motion
from apg_ros.reach.situation import Situation
from apg_ros.report.timeline import Timeline, timeline_of
from apg_ros.viewer.meshes import Mesh, obstacle_mesh, parts_of
from apg_ros.viewer.nearest import nearest_point
from apg_ros.viewer.palette import BLUE, BROWN, GREEN, PURPLE, RED, rgb

PANEL = 380  # px a side
FINE = 4  # points are whole numbers of this many to a pixel
FRAME = 1 / 15  # s between two pictures,
MOST_FRAMES = 60  # unless there would be more than this
PAUSE = 1.5  # s before it starts again
SVG = "http://www.w3.org/2000/svg"
STYLE = "background:white;font:bold 16px sans-serif"  # files/output.py knows our animations by this
LIGHT = np.array([-0.45, -0.6, 0.66])  # rightwards, downwards and towards the eye
LONG_TUBE = 0.2  # m
SHADES = (0.0, 0.72), (0.3, 0.92), (0.8, 1.12)  # how squarely a patch faces the light, at least, and its brightness


class Camera(NamedTuple):
    axes: np.ndarray  # rows: rightwards, downwards and towards the eye, in base_link
    middle: np.ndarray  # m along the first two
    scale: float  # px/m

    def listed(self, points: np.ndarray) -> str:
        """Points in ``base_link``, m, as path data. Each but the first is relative, which is shorter."""
        flat = (FINE * ((points @ self.axes[:2].T - self.middle) * self.scale + PANEL / 2)).round().astype(int)
        (x, y), steps = flat[0], np.diff(flat, axis=0)
        return f"M{x} {y}l{' '.join(map(str, steps.ravel())) or '0 0'}".replace(" -", "-")

    def outline(self, points: np.ndarray) -> str:
        """The same for their convex hull, without the corners that would not show."""
        flat = (points @ self.axes[:2].T * self.scale).round()
        return self.listed(points[ConvexHull(flat, qhull_options="QJ").vertices]) + "z"


class Cells(NamedTuple):
    """Each arrangement of the obstacles is drawn once, and the pictures refer to it."""

    definitions: ET.Element
    ids: dict[tuple[Obstacle, ...], str]


def write_animation(file: Path, situation: Situation, before: Motion, after: Motion) -> None:
    panels = [
        (timeline_of("the policy alone", situation, before), RED),
        (timeline_of("adapted", situation, after), BLUE),
    ]
    longest = max(timeline.times[-1] for timeline, _ in panels)
    interval = max(FRAME, longest / MOST_FRAMES)
    camera = _camera(situation, [timeline for timeline, _ in panels])
    svg = ET.Element("svg", xmlns=SVG, viewBox=f"0 0 {2 * PANEL} {PANEL}", width=str(2 * PANEL), style=STYLE)
    cells = Cells(_add(svg, "defs"), {})
    for place, (timeline, colour) in enumerate(panels):
        panel = _add(svg, "svg", x=place * PANEL, width=PANEL, height=PANEL)
        drawing = _add(panel, "g", transform=f"scale({1 / FINE})", stroke_linejoin="round", stroke_linecap="round")
        _draw_table(drawing, camera, situation.settings.cell.table_height)
        moments = np.append(np.arange(0, timeline.times[-1], interval), timeline.times[-1])
        shares = np.append(moments / (longest + PAUSE), 1)
        for sample, shown, hidden in zip(np.searchsorted(timeline.times, moments), shares, shares[1:], strict=False):
            last = hidden == 1  # which is also the picture where nothing can move
            frame = _add(drawing, "g", display="inline" if last else "none")
            switches = {"values": "none;inline;none", "keyTimes": f"0;{shown:.4f};{hidden:.4f}", "calcMode": "discrete"}
            _add(
                frame,
                "animate",
                attributeName="display",
                dur=f"{longest + PAUSE:.2f}s",
                repeatCount="indefinite",
                **switches,
            )
            _draw_cell(frame, camera, cells, situation, timeline, sample)
            _add(frame, "path", d=camera.listed(timeline.tools[sample::-3]), fill="none", stroke=colour, stroke_width=9)
            _add(frame, "path", d=camera.listed(situation.task.position[None]), stroke=GREEN, stroke_width=44)
            if last:
                _draw_ending(frame, camera, timeline)
        _add(panel, "text", timeline.name, x=PANEL / 2, y=22, fill=colour, text_anchor="middle")
    write_atomically(file, ET.tostring(svg))


def _camera(situation: Situation, timelines: list[Timeline]) -> Camera:
    """From above and from behind the base, looking a little past the goal."""
    x, y, _ = situation.task.position
    ahead, left, up = rotation_from_rpy([0, 0.33, np.arctan2(y, x) + 0.62]).T
    axes = -np.array([left, up, ahead])
    joints = [link_frames(situation.world, each.poses)[..., 3].reshape(-1, 3) for each in timelines]
    corners = [obstacle_mesh(obstacle).vertices for obstacle in situation.obstacles]
    everything = np.vstack([*joints, *corners, *(each.tools for each in timelines)]) @ axes[:2].T
    middle = (everything.min(axis=0) + everything.max(axis=0)) / 2
    return Camera(axes, middle, 0.8 * PANEL / np.ptp(everything, axis=0).max())


def _draw_table(parent: ET.Element, camera: Camera, height: float) -> None:
    ticks = np.arange(-1, 1.05, 0.1)
    lines = [[(tick, -1, height), (tick, 1, height)] for tick in ticks]
    lines += [[(-1, tick, height), (1, tick, height)] for tick in ticks]
    _add(parent, "path", d="".join(camera.listed(np.array(line)) for line in lines), stroke="#e9ecf0", stroke_width=4)


def _draw_cell(
    parent: ET.Element, camera: Camera, cells: Cells, situation: Situation, timeline: Timeline, sample: int
) -> None:
    """The obstacles, the arm over them, and then faintly those obstacles that hide the tool."""
    pose = timeline.poses[sample]
    tool = tool_pose(situation.world, pose)
    obstacles = tuple(each for each in timeline.surroundings[sample].obstacles if not each.held)
    if obstacles not in cells.ids:
        cells.ids[obstacles] = f"cell{len(cells.ids)}"
        group = _add(cells.definitions, "g", id=cells.ids[obstacles])
        for obstacle in sorted(obstacles, key=lambda each: each.position @ camera.axes[2]):
            _draw_obstacle(group, camera, obstacle, 0.55)
    _add(parent, "use", href=f"#{cells.ids[obstacles]}")

    robot = situation.robot
    frames = dict(zip(robot.links, link_frames(situation.world, pose[None].copy())[0], strict=True))
    for finger in robot.fingers:
        frames[finger.link] = frames[finger.parent] @ np.vstack(
            [finger.placement(timeline.closures[sample]), [0, 0, 0, 1]]
        )
    parts = [(mesh.placed(frames[link][:, :3], frames[link][:, 3]), colour) for link, colour, mesh in parts_of(robot)]
    parts += [(obstacle_mesh(each.released(*tool)), PURPLE) for each in timeline.surroundings[sample].held]
    for mesh, colour in sorted(parts, key=lambda part: _nearness(camera, part[0])):
        for patch, fill in _lit_patches(camera, mesh, colour):
            _add(parent, "path", d=camera.outline(patch), fill=fill)

    line_of_sight = tool[0] + np.arange(0, 1, 0.005)[:, None] * camera.axes[2]
    for obstacle in obstacles:
        if np.isclose(nearest_point(obstacle, line_of_sight), line_of_sight).all(axis=1).any():
            _draw_obstacle(parent, camera, obstacle, 0.3)


def _draw_obstacle(parent: ET.Element, camera: Camera, obstacle: Obstacle, opacity: float) -> None:
    group = _add(parent, "g", opacity=opacity, stroke=_shaded(BROWN, 0.6), stroke_width=3)
    mesh = obstacle_mesh(obstacle)
    if obstacle.shape != "box":
        _add(group, "path", d=camera.outline(mesh.vertices), fill=BROWN)
        return
    for side, normal in zip(mesh.vertices.reshape(6, 4, 3), _facets(mesh)[0][::2], strict=True):
        if normal @ camera.axes[2] > 0:
            _add(
                group,
                "path",
                d=camera.listed(side) + "z",
                fill=_shaded(BROWN, 1 + 0.25 * normal @ (LIGHT @ camera.axes)),
            )


def _nearness(camera: Camera, mesh: Mesh) -> float:
    """What the parts are painted in the order of, m. A long tube is set back, since its ends lie inside the joints."""
    length = np.linalg.norm(np.ptp(mesh.vertices, axis=0))
    return float(mesh.vertices.mean(axis=0) @ camera.axes[2] - max(length - LONG_TUBE, 0.0))


def _lit_patches(camera: Camera, mesh: Mesh, colour: str) -> Iterator[tuple[np.ndarray, str]]:
    """The points and the fill of ever brighter patches of a convex solid, each to be painted over the last."""
    normals, areas = _facets(mesh)
    normals = normals @ camera.axes.T
    plain = (normals[:, 2] > 0) & (areas > 0.3 * areas.max())  # a rounded edge would pull the patch out of shape
    yield mesh.vertices, _shaded(colour, SHADES[0][1])
    for least, brightness in SHADES[1:]:
        lit = plain & (normals @ LIGHT > least)
        if lit.any():
            yield mesh.vertices[mesh.faces[lit].ravel()], _shaded(colour, brightness)


def _draw_ending(parent: ET.Element, camera: Camera, timeline: Timeline) -> None:
    contact = timeline.first_contact
    if contact is not None:
        spot = camera.listed(timeline.trouble_spot[None])
        _add(parent, "path", d=spot, stroke=RED, stroke_width=150, stroke_opacity=0.35)
        _add(parent, "path", d=spot, stroke=RED, stroke_width=60)
    words, colour = ("arrives", GREEN) if timeline.outcome.solved else ("falls short", RED)
    place = {"x": FINE * PANEL / 2, "y": FINE * (PANEL - 12), "font_size": FINE * 16, "text_anchor": "middle"}
    _add(parent, "text", words if contact is None else "collides", fill=colour, **place)


def _facets(mesh: Mesh) -> tuple[np.ndarray, np.ndarray]:
    """Each triangle's normal, and its area, m²."""
    first, second, third = mesh.vertices[mesh.faces.T]
    normals = np.cross(second - first, third - first)
    lengths = np.linalg.norm(normals, axis=1)
    return normals / (lengths[:, None] + 1e-15), lengths / 2


def _shaded(colour: str, brightness: float) -> str:
    return "#" + bytes(min(round(brightness * value), 255) for value in rgb(colour)).hex()


def _add(parent: ET.Element, tag: str, text: str | None = None, /, **attributes: object) -> ET.Element:
    element = ET.SubElement(parent, tag, {key.replace("_", "-"): str(value) for key, value in attributes.items()})
    element.text = text
    return element
