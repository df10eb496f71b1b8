"""The guard's property: whatever is asked for, no arm of the envelope touches anything or breaks a limit.

test_guard.py tries a few seeds. For a long run: python test/helpers/hostile.py FIRST_SEED SEEDS
"""

import sys
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
from plant import SPEED, TICK, Plant

from apg_ros.arm.geometry import clearance, crowding
from apg_ros.arm.kinematics import tool_position, tool_rotation
from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.robot import gen3_lite
from apg_ros.arm.rotations import rotation_from_rpy
from apg_ros.arm.world import MOST_TILT, Grip, build_world, describe_pair
from apg_ros.dynamics.model import ArmModel, nominal_fit, response_of
from apg_ros.reach.situation import Situation
from apg_ros.runtime.controller import Controller
from apg_ros.settings import Configuration, KoopmanSettings
from apg_ros.tasks.task import PointTask

HOME = np.array([0, -0.28, 1.309, 0, -1.047, 0])
TICKS, SPELL = 500, 50  # of a trial, and of one kind of command
DELAYS, GAINS, LAGS, BRAKINGS = (0, 10), (0.5, 1.5), (0, 0.2), (0.8, 1)  # the sim.* ranges, with delays in ticks
LOSSES = 0.03, 0.2, 0.1  # the most dead band, droop and sag
SUDDEN_DELAYS = 0, 8
RESTING = 0.01  # rad/s: a moving obstacle may run into an arm that is slower than this
LEARNING = KoopmanSettings(lifting_rate=0)
NO_POLICY = SimpleNamespace(robot=gen3_lite(), gripper_output=False)


def situation_with(obstacles=(), **changes):
    settings = Configuration().changed({name.replace("_", ".", 1): value for name, value in changes.items()}).settings
    return Situation(NO_POLICY, PointTask(np.zeros(3)), tuple(obstacles), settings)


@dataclass
class Run:
    poses: np.ndarray  # the plant's own, after each of its steps
    velocities: np.ndarray
    commands: np.ndarray  # one a tick
    controller: Controller


def drive(situation, start, nominal, ticks, arm=None, noise=0.0, learn=False, fit=None, delays=None, seed=0):
    """An arm that is sent ``nominal(tick, pose)`` through the guard. ``delays`` maps ticks to new delays."""
    arm, model, controller = (
        arm or Plant(),
        ArmModel(gen3_lite()) if learn else None,
        Controller(gen3_lite(), response_of(fit or nominal_fit(gen3_lite()))),
    )
    arm.reset(start)
    monitor, moving, commands = controller.monitor, situation.world.obstacle_speed > 0, np.empty((ticks, 6))
    monitor.limits = situation.world.limits
    errors = np.random.default_rng(seed).normal(0, noise, (ticks, 2, 6)) * [[0.2], [1]]
    for tick in range(ticks):
        if delays and tick in delays:
            arm.delay = delays[tick]
        position, velocity = arm.position + errors[tick, 0], arm.velocity + errors[tick, 1]
        monitor.measure(position, velocity)
        present = replace(situation, elapsed=tick * TICK) if moving else situation
        command = controller.guarded(present, nominal(tick, arm.position))
        monitor.send(command)
        if model:
            fit = model.fit
            model.observe(position, velocity, command, LEARNING)
            if model.fit is not fit:
                monitor.use(response_of(model.fit))
        arm.command(command)
        arm.advance(TICK)
        commands[tick] = command
    poses, velocities = np.concatenate(arm.trail).transpose(1, 0, 2).copy()
    return Run(poses, velocities, commands, controller)


def tool_speeds(situation, run):
    jacobians = tool_position(situation.world, run.poses)[1]
    return np.linalg.norm(jacobians @ run.velocities[..., None], axis=(1, 2))


def draw(random, ends):
    """A value from a range, and as often as not one of its ends."""
    return float(random.choice(ends) if random.random() < 0.5 else random.uniform(*ends))


def random_obstacle(random, largest, position, **more):
    shape, size = str(random.choice(["sphere", "box", "cylinder"])), random.uniform(0.02, largest, 3)
    size[: {"sphere": 3, "cylinder": 2, "box": 0}[shape]] = size[0]
    return Obstacle(shape, shape, position, size, rotation_from_rpy(random.uniform(-3, 3, 3)), **more)


def random_scene(random):
    """Obstacles that stand, at times one that moves or is held, upright or not, and at times lower speed limits."""
    limits = {}
    if random.random() < 0.25:
        limits["guard_tool_speed"] = random.uniform(0.03, 0.4)
    if random.random() < 0.25:
        limits["reach_speed_scale"] = random.uniform(0.1, 0.8)
    holding, moving = random.random(2) < 0.25
    while True:
        places = random.uniform([-0.3, -0.6, 0], [0.7, 0.6, 0.9], (random.integers(1, 8), 3))
        obstacles = [random_obstacle(random, 0.3, place) for place in places]
        if holding:
            obstacles.append(
                random_obstacle(random, 0.15, random.uniform([-0.03, -0.03, 0], [0.03, 0.03, 0.12]), held=True)
            )
        if moving:  # it passes the first one's place some time during the trial
            velocity = random.uniform(-0.15, 0.15, 3)
            obstacles.append(
                random_obstacle(random, 0.2, places[0] - random.uniform(2, 10) * velocity, velocity=velocity)
            )
        situation, start = situation_with(obstacles, **limits), HOME + random.uniform(-1, 1, 6)
        if holding:
            up = tuple(tool_rotation(situation.world, start[None])[0, 2].tolist())
            situation = replace(situation, grip=Grip(random.uniform(), up if random.random() < 0.5 else ()))
        if clearance(situation.world, start[None], 0.005)[1] < 0:
            return situation, start


def fit_of(delay, gain, lag):
    """The model that an adapter brings along from another arm."""
    fit, pace = nominal_fit(gen3_lite()), 1 - np.exp(-TICK / lag) if lag else 1.0
    fit.transition[:, 1, 1], fit.inputs[:, 0, 1, 0] = 1 - pace, gain * pace
    return replace(fit, delay=round(delay))


def hostile_commands(situation, random):
    """Spells of lunging, of ramming whatever is near, and of ramming with a wrist that flails. Now and then, NaN."""
    spells = TICKS // SPELL
    lunges, kinds = random.choice([-3.0, 0, 3.0], (spells, 6)), random.choice(["lunge", "ram", "flail"], spells)
    flails, ram = random.choice([-3.0, 3.0], (TICKS, 2)), np.zeros(6)

    def nominal(tick, pose):
        if tick % 97 == 96:
            return np.full(6, np.nan)
        if kinds[tick // SPELL] == "lunge":
            return lunges[tick // SPELL]
        if tick % 5 == 0:
            ram[:] = 3 * np.sign(crowding(situation.world, pose[None], np.array([tick * TICK]), 0.15)[1][0])
            if kinds[tick // SPELL] == "flail":
                ram[4:] = flails[tick]
        return ram

    return nominal


def trial(seed):
    """The situation and the run that a seed stands for."""
    random = np.random.default_rng(seed)
    situation, start = random_scene(random)
    kind = [draw(random, ends) for ends in (DELAYS, GAINS, LAGS, BRAKINGS)]
    another = [draw(random, ends) for ends in (DELAYS, GAINS, LAGS)]
    model = random.choice(["learning", "prior", "this arm's", "another arm's"], p=[0.15, 0.25, 0.35, 0.25])
    fit = {"this arm's": fit_of(*kind[:3]), "another arm's": fit_of(*another)}.get(model)
    delays = {int(tick): draw(random, SUDDEN_DELAYS) for tick in random.integers(TICKS, size=random.integers(4))}
    noise, nominal = random.choice([0, 1e-3]), hostile_commands(situation, random)
    losses = [draw(random, (0, most)) for most in LOSSES]
    arm = Plant(*kind, steps=5, losses=losses if random.random() < 0.4 else None)
    return situation, drive(situation, start, nominal, TICKS, arm, noise, model == "learning", fit, delays, seed)


def violations(situation, run):
    """What went wrong, measured on the plant. Speeds are measured every 5 ms, and gaps every 10."""
    found, settings = [], situation.settings
    standing = [each for each in situation.obstacles if not each.velocity.any()]
    poses, speeds = run.poses[1::2], np.abs(run.velocities[1::2]).max(axis=1)
    grip = Grip(situation.grip.closure)
    gaps, pairs = clearance(build_world(gen3_lite(), standing, grip=grip), poses, 0.0)  # joint limits are pairs too
    if gaps.min() < 0:
        found.append(
            f"{describe_pair(gen3_lite(), pairs[gaps.argmin()], standing)} overlap by {-1e3 * gaps.min():.1f} mm"
        )
    held = [each for each in standing if each.held]
    for obstacle in (each for each in situation.obstacles if each.velocity.any()):
        world = build_world(gen3_lite(), [replace(obstacle, velocity=np.zeros(3)), *held], grip=grip)
        world.obstacles[1, -3:] = obstacle.velocity  # at its true size, which the guard's world adds to
        touching = clearance(world, poses, 0.0, 0.01 * np.arange(1, len(poses) + 1))[1] >= 0
        if (touching[1:] & ~touching[:-1] & (speeds[1:] > RESTING)).any():
            found.append("the arm was moving when it met a moving obstacle")
    if up := situation.grip.upright:
        tilt = np.arccos((tool_rotation(situation.world, poses)[:, 2] @ up).min().clip(-1, 1))
        if tilt > MOST_TILT:
            found.append(f"the held object tilted by {tilt:.3f} rad")
    if (share := (np.abs(run.velocities) / (settings.reach.speed_scale * SPEED)).max()) > 1:
        found.append(f"a joint reached {share:.3f} of its speed limit")
    if (share := tool_speeds(situation, run).max() / settings.guard.tool_speed) > 1:
        found.append(f"the tool reached {share:.3f} of its speed limit")
    return found


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    failures = 0
    for seed in range(first, first + count):
        if found := violations(*trial(seed)):
            failures += 1
            print(f"seed {seed}: {'; '.join(found)}", flush=True)
    print(f"{failures} of {count} trials failed, in {count * TICKS:,} ticks")
    sys.exit(failures > 0)
