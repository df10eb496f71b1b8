"""The 3D replay in a report: viser's own player, with a recording in it. No server is started."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import count
from types import SimpleNamespace
from typing import Any

import numpy as np
import viser
from viser.infra import WebsockMessageHandler

from apg_ros.reach.situation import Situation
from apg_ros.report.timeline import Timeline
from apg_ros.viewer.figure import Figure
from apg_ros.viewer.palette import BLUE, RED, rgb
from apg_ros.viewer.stage import Stage
from apg_ros.viewer.system import Goal

FRAME = 0.05  # s between two pictures,
MOST_FRAMES = 300  # unless there would be more than this
PAUSE = 1.0  # s after each motion
LONGEST_BEFORE = 6.0  # s of the policy alone
FIELD_OF_VIEW = 0.55  # rad
CAPTION_AT = 0.23, -0.06, 0.69  # m in base_link


class _Recorder(WebsockMessageHandler):
    """Takes the place of a connection: what is sent to it only goes into the recording."""

    def get_message_buffer(self) -> Any:
        return SimpleNamespace(
            push=lambda message: None,
            remove_entity_state_from_buffer=lambda *entity: None,
            sanctioned_dead_writes=nullcontext,
        )


def replay_page(situation: Situation, before: Timeline, after: Sequence[Timeline]) -> str:
    """An HTML document that needs nothing else. It plays the policy alone to its first contact, and then the rest."""
    contact = before.first_contact
    shown = min(before.times[-1 if contact is None else contact], LONGEST_BEFORE)
    replay = _Replay(situation, float(shown + sum(each.times[-1] for each in after)))
    stage = replay.stage
    ghost = Figure(stage.scene, "/ghost", situation.robot, ghost=RED)

    stage.arm.base.visible = False
    stage.show_path("policy", before.tools, RED)
    replay.play(f"Before: {before.name}", before, ghost, shown, "" if contact is None else "contact")
    # Beside one good reach, it stays where it crashed. Otherwise it would only be in the way.
    one_good_reach = len(after) == 1 and after[0].outcome.solved and not after[0].motion.gaps
    ghost.base.visible = contact is not None and one_good_reach
    stage.arm.base.visible = True
    for timeline in after:
        failure = "" if timeline.outcome.solved else "stops here" if timeline.first_contact is None else "contact"
        stage.show_path("adapted", timeline.tools, BLUE)
        replay.play(f"After: {timeline.name}", timeline, stage.arm, timeline.times[-1], failure)
    return replay.recording.as_html()


class _Replay:
    """Of motions that last ``duration`` s in all."""

    def __init__(self, situation: Situation, duration: float) -> None:
        recorder = _Recorder()
        self.recording = recorder.get_message_serializer(lambda message: message.include_in_scene_serialization)
        camera = viser.InitialCameraConfig(recorder.queue_message)
        self.stage = Stage(_scene_for(recorder), camera, situation.robot, FIELD_OF_VIEW)
        self.stage.show_goal(Goal.of(situation.task))
        self.stage.table.position = 0.0, 0.0, situation.settings.cell.table_height
        self._interval = max(FRAME, duration / MOST_FRAMES)
        self._acts = count()

    def play(self, caption: str, timeline: Timeline, arm: Figure, duration: float, failure: str) -> None:
        """``failure`` is written where the motion went wrong, if it did."""
        stage = self.stage
        words = stage.scene.add_frame(f"/words_{next(self._acts)}", show_axes=False)
        stage.scene.add_label(
            f"{words.name}/caption", caption, position=CAPTION_AT, anchor="center-center", font_screen_scale=1.4
        )
        if failure:
            stage.scene.add_icosphere(f"{words.name}/mark", 0.012, rgb(RED), position=timeline.trouble_spot)
            stage.scene.add_label(f"{words.name}/mark/why", failure, position=(0, 0, 0.02), anchor="bottom-center")
        surroundings = None
        for sample in np.searchsorted(timeline.times, np.append(np.arange(0, duration, self._interval), duration)):
            if timeline.surroundings[sample] is not surroundings:
                surroundings = timeline.surroundings[sample]
                stage.show_obstacles(surroundings)
            arm.move(timeline.poses[sample], timeline.closures[sample])
            stage.show_gap(timeline.surroundings[sample].ends(timeline.poses[sample]))
            self.recording.insert_sleep(self._interval)
        self.recording.insert_sleep(2 * PAUSE if failure else PAUSE)
        words.visible = False


def _scene_for(recorder: _Recorder) -> viser.SceneApi:
    """viser only makes one for a server or its client. This is as much of a client as a scene ever looks at."""
    server = SimpleNamespace(_scene_lifecycle_lock=threading.RLock())
    client: Any = SimpleNamespace(_websock_connection=recorder, _viser_server=server, client_id="")
    no_callbacks: Any = None
    scene = viser.SceneApi(client, thread_executor=no_callbacks, event_loop=no_callbacks)
    scene.set_up_direction("+z")
    return scene
