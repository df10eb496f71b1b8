"""``koopman_model``: learns how the arm answers commands, from joint states and commands alone."""

import sys
from contextlib import suppress
from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String

from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.twist import gravity_load
from apg_ros.dynamics.model import ArmModel, df_du
from apg_ros.dynamics.sampler import Sampler
from apg_ros.errors import InputError
from apg_ros.jit import quick_start
from apg_ros.learning.fit import Fit
from apg_ros.ros import topics
from apg_ros.ros.joint_states import JOINT_PREFIX, JointReader
from apg_ros.ros.process import run
from apg_ros.ros.tunable_node import OK, TunableNode


class KoopmanNode(TunableNode):
    def __init__(self, name: str) -> None:
        super().__init__(name, ["koopman"])
        self._robot = gen3_lite()
        with quick_start():  # loaded in the first motion, the kernel would hold the model up for a second or more
            gravity_load(self._robot, self._robot.home[None])
        self._model = ArmModel(self._robot)
        self._sampler = Sampler()
        self._joints = JointReader(self._robot, self.declare("joint_prefix", "", JOINT_PREFIX))
        self._published: Fit | None = None
        self._model_out = self.create_publisher(String, topics.MODEL, topics.LATCHED)
        self._df_du_out = self.create_publisher(Float64MultiArray, topics.DF_DU, topics.LATCHED)
        topics.follow(self, JointState, topics.JOINT_STATES, self._on_joint_state, depth=500)
        topics.follow(self, Float64MultiArray, topics.COMMANDS, self._on_command, depth=200)
        self.every(0.1, self._learn)
        self.every(0.5, self._report)

    def _on_joint_state(self, message: JointState, info: dict[str, Any]) -> None:
        sent = info["source_timestamp"] / 1e9
        with suppress(InputError):  # the adapter reports it
            if state := self._joints.read(message, sent):
                self._sampler.add_state(sent, *state)

    def _on_command(self, message: Float64MultiArray, info: dict[str, Any]) -> None:
        if (command := topics.read_command(message, self._robot)) is not None:
            self._sampler.add_command(info["source_timestamp"] / 1e9, command)

    def _learn(self) -> None:
        for position, velocity, command, follows in self._sampler.ticks():
            if not follows:
                self._model.interrupt()
            self._model.observe(position, velocity, command, self.configuration.settings.koopman)
        if self._model.fit is not self._published:
            self._published = self._model.fit
            self._model_out.publish(String(data=self._published.to_json()))

    def _report(self) -> None:
        fit = self._model.fit
        self._df_du_out.publish(topics.matrix_message(df_du(fit), "q, dq", "command"))
        doing = "learning" if self.configuration.settings.koopman.learn else "frozen"
        self.diagnose(OK, doing, samples=fit.samples, delay_ticks=fit.delay)


def main() -> int:
    return run("koopman_model", KoopmanNode)


if __name__ == "__main__":
    sys.exit(main())
