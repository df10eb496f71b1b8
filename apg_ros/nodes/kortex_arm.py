"""``kortex_arm``: a physical Gen3 Lite, through ``kortex_api``."""

import sys

from std_msgs.msg import Float64, Float64MultiArray, String

from apg_ros.arm.robot import RATE, gen3_lite
from apg_ros.backends.interface import Reading
from apg_ros.backends.kortex.api import kortex_api
from apg_ros.backends.kortex.arm import SLOW_RATE, KortexArm, reaction
from apg_ros.backends.kortex.client import Feedback
from apg_ros.backends.kortex.session import Login
from apg_ros.errors import ArmError, InputError
from apg_ros.ros import topics
from apg_ros.ros.arm_node import ArmNode
from apg_ros.ros.process import run
from apg_ros.ros.tunable_node import ERROR, WARN

OPTIONS = {
    "username": "User to log in as. The password is the environment variable KORTEX_PASSWORD.",
    "command_port": "The arm's TCP port.",
    "feedback_port": "The arm's UDP port.",
    "connection_timeout": "Silence on the command link after which the arm should halt by itself, s.",
}


class KortexNode(ArmNode):
    arm: KortexArm

    def __init__(self, name: str) -> None:
        kortex_api()
        super().__init__(name, gen3_lite())
        if not (robot_ip := self.declare("robot_ip", "", "The arm's IPv4 address. There is no default.")):
            raise InputError("the parameter 'robot_ip' is needed: the arm's IPv4 address")
        options = {name: self.declare(name, getattr(Login, name), text) for name, text in OPTIONS.items()}
        self._login = Login(robot_ip, **options)
        self._limits = self.create_publisher(Float64MultiArray, topics.ARM_LIMITS, topics.LATCHED)
        self._faults = self.create_publisher(String, topics.ARM_FAULT, topics.LATCHED)
        self._reaction = self.create_publisher(Float64, topics.ARM_REACTION, topics.LATCHED)
        self._reaction.publish(Float64(data=reaction(self._login)))
        self._announced: str | None = None
        self._published: Reading | None = None
        self.offer("stop", self._latch)
        self.offer("clear_faults", self._clear_faults)
        self.serve(self._connect(clear_faults=False))

    def publish(self, reading: Reading) -> None:
        assert isinstance(reading, Feedback)
        self._announce_fault()
        if reading is self._published:
            return
        self._published = reading
        self._states.publish(self.joint_state(reading))

    def _connect(self, clear_faults: bool) -> KortexArm:
        arm = KortexArm(self._login, clear_faults)
        self._limits.publish(topics.matrix_message(arm.limits, "speed_acceleration", "joint"))
        if not arm.limits_given:
            self.get_logger().warning("the arm did not give all its limits; the URDF's stand in for the rest")
        return arm

    def _announce_fault(self) -> None:
        if (fault := self.arm.fault and f"{self.arm.fault}; then call kortex_arm/clear_faults") != self._announced:
            self._announced = fault
            self._faults.publish(String(data=fault))
            self.report()

    def report(self) -> None:
        if self._announced:
            self.diagnose(ERROR, f"stopped: {self._announced}")
        elif self.moving and (rate := self.arm.rate) and rate < SLOW_RATE:
            self.diagnose(
                WARN, f"commands reach the arm at well under {RATE:g} Hz; is the computer busy?", rate=f"{rate:.1f} Hz"
            )
        else:
            super().report()

    def _latch(self) -> str:
        self.arm.stop("kortex_arm/stop was called; see that the way is clear")
        return "stopping; to go on, call kortex_arm/clear_faults, then apg_adapter/clear_fault, and send a goal"

    def _clear_faults(self) -> str:
        if not self.arm.fault:
            return "there is no fault"
        if self.moving:
            raise ArmError(f"motion is still being commanded on {topics.COMMANDS}; end that first")
        self._announce_fault()
        self.arm.close()
        self.arm = self._connect(clear_faults=True)
        if self.arm.fault:
            raise ArmError(self.arm.fault)
        return "connected again, with no fault; to go on, call apg_adapter/clear_fault and send a goal"


def main() -> int:
    return run("kortex_arm", KortexNode)


if __name__ == "__main__":
    sys.exit(main())
