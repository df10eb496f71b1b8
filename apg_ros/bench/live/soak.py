"""An hour of new goals and obstacles, faster than real time and without ROS, to see whether memory grows."""

import os
from collections.abc import Iterator, Sequence
from itertools import cycle

from apg_ros.arm.robot import TICK
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.bench.live.cases import Case
from apg_ros.bench.live.memory import memory
from apg_ros.policy.policy import Policy
from apg_ros.runtime.stepped import SteppedLoop
from apg_ros.settings import Settings, SimSettings
from apg_ros.tasks.task import PointTask

TRIAL = 10  # s for each goal
PAUSE = 2  # s without one before it


def soak(policy: Policy, cases: Sequence[Case], minutes: int) -> Iterator[str]:
    """Goes round ``cases``, with a line every five minutes of the arm's time, which stops for the learner."""
    arm = MujocoArm((), SimSettings(), robot=policy.robot)
    loop = SteppedLoop(policy, Settings())
    arrivals = 0
    loop.inputs.set_trouble("obstacles", "")
    for count, case in zip(range(1, minutes * 60 // (TRIAL + PAUSE) + 1), cycle(cases)):
        loop.clear_fault()
        loop.cancel()
        arm.reset(case.scene.start)
        for tick in range(round(-PAUSE / TICK), round(TRIAL / TICK)):
            if tick % 4 == 0:
                loop.inputs.set_obstacles(case.obstacles(tick * TICK), loop.clock())
            if tick == 0:
                loop.set_goal(PointTask(case.scene.goal))
            reading = arm.read()
            arm.command(loop.step((reading.position, reading.velocity)))
            arm.advance(TICK)
        if loop.status == "arrived":
            arrivals += 1
        if count * (TRIAL + PAUSE) % 300 == 0:
            used = memory(os.getpid())
            kept = len(loop.library.detours)
            yield f"{loop.clock() / 60:.0f} min: {used:.0f} MB, {kept} detours, {arrivals} of {count} reached"
