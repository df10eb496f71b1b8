"""A looping SVG of the arm before and after, side by side. matplotlib cannot write an SVG that moves."""

import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np

from apg_ros.arm.kinematics import link_frames, tool_position
from apg_ros.arm.rotations import rotation_from_rpy
from apg_ros.files.atomic import write_atomically
from apg_ros.files.motion import Motion
from apg_ros.reach.situation import Situation
from apg_ros.report.chart import BLUE, BROWN, GREEN, RED
from apg_ros.report.reach import outline

PANEL = 380  # px a side
FRAME = 0.1  # s between two frames
SVG = "http://www.w3.org/2000/svg"
STYLE = "background:white;font:bold 16px sans-serif"
FINGERS = np.array([[0, 0.08, 0.143], [0, 0.03, 0.07], [0, -0.03, 0.07], [0, -0.08, 0.143]])  # m, in the last link


def write_animation(file: Path, situation: Situation, before: Motion, after: Motion) -> None:
    moments = np.arange(0, after.times[-1] - after.times[0] + 1, FRAME)
    # Seen from above and from behind the base, looking a little past the goal.
    bearing = np.arctan2(situation.goal.position[1], situation.goal.position[0])
    axes = rotation_from_rpy([0, 0.9, bearing + 0.5]).T[1:] * -1
    panels = [
        ("the policy alone", RED, _figures(situation, before, moments)),
        ("adapted", BLUE, _figures(situation, after, moments)),
    ]
    goal = axes @ situation.goal.position
    outlines = [outline(obstacle, axes).T for obstacle in situation.obstacles]
    everything = np.vstack([*outlines, *(figures.reshape(-1, 3) @ axes.T for _, _, figures in panels)])
    middle = (everything.min(axis=0) + everything.max(axis=0)) / 2
    scale = 0.85 * PANEL / np.ptp(everything, axis=0).max()

    def listed(points: np.ndarray) -> str:
        return " ".join(f"{x:.0f},{y:.0f}" for x, y in (points - middle) * scale + PANEL / 2)

    svg = ET.Element("svg", xmlns=SVG, viewBox=f"0 0 {2 * PANEL} {PANEL}", width=str(2 * PANEL), style=STYLE)
    for place, (title, colour, figures) in enumerate(panels):
        panel = _add(svg, "g", transform=f"translate({place * PANEL} 0)")
        flat = figures @ axes.T
        _add(panel, "text", title, x=PANEL / 2, y=20, fill=colour, text_anchor="middle")
        for shape in outlines:
            _add(panel, "polygon", points=listed(shape), fill=BROWN, fill_opacity=0.25, stroke=BROWN)
        lines = _add(panel, "g", fill="none", stroke=colour, stroke_linecap="round", stroke_linejoin="round")
        _add(lines, "polyline", points=listed(flat[:, -1]), stroke_dasharray="2 5", stroke_width=2)
        _add(lines, "polyline", points=listed(np.array([goal, goal])), stroke=GREEN, stroke_width=12)
        for part, thickness in (flat[:, :8], 0.04), (flat[:, 8:12], 0.016):
            line = _add(lines, "polyline", points=listed(part[-1]), stroke_width=round(thickness * scale))
            frames = ";".join(map(listed, part))
            duration = f"{moments[-1]:.1f}s"
            _add(line, "animate", attributeName="points", values=frames, dur=duration, repeatCount="indefinite")
    write_atomically(file, ET.tostring(svg))


def _figures(situation: Situation, motion: Motion, moments: np.ndarray) -> np.ndarray:
    """For each moment, m: seven joints and the palm, the four corners of the fingers, and the tool."""
    times = np.array(motion.times) - motion.times[0]
    poses = np.column_stack([np.interp(moments, times, joint) for joint in np.transpose(motion.poses)])
    frames = link_frames(situation.world, poses)
    fingers = FINGERS @ frames[:, -1, :, :3].transpose(0, 2, 1) + frames[:, -1:, :, 3]
    palm = fingers[:, 1:3].mean(axis=1, keepdims=True)
    tool = tool_position(situation.world, poses)[0][:, None]
    return np.concatenate([frames[..., 3], palm, fingers, tool], axis=1)


def _add(parent: ET.Element, tag: str, text: str | None = None, **attributes: object) -> ET.Element:
    element = ET.SubElement(parent, tag, {key.replace("_", "-"): str(value) for key, value in attributes.items()})
    element.text = text
    return element
