"""An hour of new goals and obstacles, faster than real time and without ROS, to see whether memory grows."""

import os
from collections.abc import Iterator, Sequence
from itertools import cycle

from apg_ros.arm.robot import TICK
from apg_ros.backends.mujoco_arm import MujocoArm
from apg_ros.bench.live.cases import Case
from apg_ros.bench.live.memory import memory
from apg_ros.dynamics.model import ArmModel
from apg_ros.policy.policy import Policy
from apg_ros.runtime.supervisor import Supervisor
from apg_ros.settings import Configuration

TRIAL, PAUSE = 10, 2  # s for each goal, and without one before it


def soak(policy: Policy, cases: Sequence[Case], minutes: int) -> Iterator[str]:
    """Goes round ``cases``, with a line every five minutes of the arm's time, which stops for the learner."""
    configuration, model = Configuration(), ArmModel()
    arm, settings = MujocoArm((), configuration.sim), configuration.settings
    supervisor, now, arrivals = Supervisor(policy, settings, (), model.fit), 0.0, 0
    supervisor.troubles.clear()
    try:
        for count, case in zip(range(1, minutes * 60 // (TRIAL + PAUSE) + 1), cycle(cases)):
            supervisor.enable(False)
            supervisor.enable(True)
            arm.reset(case.scene.start)
            model.interrupt()
            for tick in range(round(-PAUSE / TICK), round(TRIAL / TICK)):
                now, reading = now + TICK, arm.read()
                supervisor.sense(reading.position, reading.velocity, now)
                if tick % 4 == 0:
                    supervisor.surround(case.obstacles(tick * TICK), now)
                if tick == 0:
                    supervisor.aim(case.scene.goal, now)
                command = supervisor.tick(now)
                if supervisor.status == "waiting" and tick >= 0:
                    supervisor.advisor.submit(os.getpid).result()  # jobs run in order
                fit = model.fit
                model.observe(reading.position, reading.velocity, command, settings.koopman)
                if model.fit is not fit:
                    supervisor.remodel(model.fit)
                arm.command(command)
                arm.advance(TICK)
            arrivals += supervisor.status == "arrived"
            if count * (TRIAL + PAUSE) % 300 == 0:
                kept = len(supervisor.library.adapter)
                yield f"{now / 60:.0f} min: {memory(os.getpid()):.0f} MB, {kept} detours, {arrivals} of {count} reached"
    finally:
        supervisor.advisor.close()
