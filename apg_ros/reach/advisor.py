"""Forecasts and learns in a process of its own, so that the control tick never waits for either."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

import numpy as np

from apg_ros.arm.obstacle import Obstacle
from apg_ros.arm.response import replay
from apg_ros.errors import InputError
from apg_ros.files.policy import Goal, Policy
from apg_ros.reach.adapter import Adapter, Choice, choose
from apg_ros.reach.coach import Lesson, teach
from apg_ros.reach.situation import Situation
from apg_ros.reach.warm_up import warm_up
from apg_ros.settings import Settings


@dataclass(frozen=True)
class _Question:
    """A situation in a form that can cross to the other process, and the arm's place in it."""

    number: int
    policy_file: Path
    policy_identity: str
    goal: Goal
    obstacles: tuple[Obstacle, ...]
    settings: Settings
    response: np.ndarray
    adapter: Adapter
    state: np.ndarray

    def situation(self) -> Situation:
        policy = _policy(self.policy_file)
        if policy.identity != self.policy_identity:
            raise InputError(f"{self.policy_file}: has changed since the node started; start the node again")
        return Situation(policy, self.goal, self.obstacles, self.settings)


class Advisor:
    """Each question makes the ones before it void. Answers come as futures."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self._context = policy, multiprocessing.get_context("spawn")
        self._latest = self._context.RawValue("q", 0)
        self.restart()

    def restart(self) -> None:
        self._pool = ProcessPoolExecutor(1, self._context, _begin, (self._latest, self._policy.file))
        self.started: Future[int] = self._pool.submit(os.getpid)

    def choose(self, situation: Situation, response: np.ndarray, adapter: Adapter, state: np.ndarray) -> Future[Any]:
        """What to drive with from ``state``: a ``Choice``."""
        return self._pool.submit(_choose, self._question(situation, response, adapter, state))

    def teach(self, situation: Situation, response: np.ndarray, adapter: Adapter, state: np.ndarray) -> Future[Any]:
        """Learn a way on from where an arm in ``state`` comes to rest: a ``Lesson``."""
        return self._pool.submit(_teach, self._question(situation, response, adapter, state))

    def forget(self) -> None:
        self._latest.value += 1

    def close(self) -> None:
        for child in multiprocessing.active_children():
            child.kill()
        self._pool.shutdown(cancel_futures=True)

    def _question(self, situation: Situation, response: np.ndarray, adapter: Adapter, state: np.ndarray) -> _Question:
        self.forget()
        policy, serving = self._policy, tuple(detour for detour in adapter if detour.serves(situation))
        scene = situation.goal, situation.obstacles, situation.settings
        return _Question(self._latest.value, policy.file, policy.identity, *scene, response, serving, state.copy())


# The rest runs in the other process.

_policy = cache(Policy)
_latest: Any = None


def _begin(latest: Any, policy_file: Path) -> None:
    global _latest
    _latest = latest
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which stops the arm first
    threading.Thread(target=_die_with_parent, daemon=True).start()
    os.nice(5)
    _policy(policy_file)
    warm_up()


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    wait([parent.sentinel])
    os._exit(0)


def _choose(question: _Question) -> Choice | None:
    if question.number != _latest.value:
        return None
    return choose(question.situation(), question.response, question.adapter, question.state)


def _teach(question: _Question) -> Lesson:
    situation, response = question.situation(), question.response
    rest = replay(response, situation.world.limits, question.state, np.zeros((200, 1, 6)))[0]
    random = np.random.default_rng(question.number)
    return teach(situation, response, question.adapter, rest, 0.0, random, lambda _: question.number == _latest.value)
