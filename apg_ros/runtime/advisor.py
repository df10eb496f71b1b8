"""Forecasts and learns in a process of its own, so that the control tick never waits for either."""

import copyreg
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from apg_ros.adaptation.detours import Choice, Detours
from apg_ros.adaptation.trainer import Training, train
from apg_ros.dynamics.response import replay
from apg_ros.errors import InputError
from apg_ros.policy.policy import Policy
from apg_ros.reach.situation import Situation
from apg_ros.reach.warm_up import warm_up
from apg_ros.runtime.worker import Worker


class Advisor(Worker):
    """Answers come as futures. Each question makes the ones before it void."""

    def __init__(self, policy: Policy) -> None:
        self._latest = multiprocessing.get_context("spawn").RawValue("q", 0)
        super().__init__(_begin, self._latest, policy)

    def choose(self, chooser: Callable[..., Choice], *question: Any) -> Future[Any]:
        """What to drive with: the ``Choice`` of one of the functions in ``adapter``, given its arguments."""
        return self.submit(_choose, self.forget(), chooser, *question)

    def train(self, situation: Situation, response: np.ndarray, adapter: Detours, state: np.ndarray) -> Future[Any]:
        """Learn a way on from where an arm in ``state`` comes to rest: a ``Lesson``."""
        return self.submit(_train, self.forget(), situation, response, adapter, state)

    def forget(self) -> int:
        """Void the question in hand, and return the next one's number."""
        self._latest.value += 1
        return self._latest.value


@cache
def _same_policy(file: Path, identity: str, fingerprint: tuple[float, ...]) -> Policy:
    policy = Policy(file)
    if policy.identity != identity or not policy.answers_like(fingerprint):
        raise InputError(f"{file}: has changed since the node started; start the node again")
    return policy


# A policy crosses to the other process by name, and is loaded there once.
copyreg.pickle(Policy, lambda policy: (_same_policy, (policy.file, policy.identity, policy.fingerprint)))

_latest: Any = None


def _begin(latest: Any, _: Policy) -> None:
    global _latest
    _latest = latest
    os.nice(5)  # on a busy machine, learning is what should wait
    warm_up()


def _choose(number: int, chooser: Callable[..., Choice], *question: Any) -> Choice | None:
    return chooser(*question) if number == _latest.value else None


def _train(number: int, situation: Situation, response: np.ndarray, adapter: Detours, state: np.ndarray) -> Training:
    rest = replay(response, situation.world.limits, state, np.zeros((200, 1, 6)))[0]
    random = np.random.default_rng(number)
    return train(situation, response, adapter, rest, 0.0, random, lambda _: number == _latest.value)
