"""Where the loop's slow jobs run: at once, in lock-step, or in a process of their own, so that no tick waits."""

import copyreg
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol

from apg_ros.arm.robot import Robot
from apg_ros.errors import InputError
from apg_ros.policy.policy import Policy
from apg_ros.reach.glance import get_to_know
from apg_ros.reach.policy_run import Remote
from apg_ros.reach.situation import top_speed
from apg_ros.reach.warm_up import warm_up
from apg_ros.runtime.worker import Worker


class Executor(Protocol):
    """Runs one job at a time. Each new one takes the place of the one before."""

    remote: Remote | None = None  # calls a slow policy in a process of its own, for the control tick

    def submit(self, job: Callable[..., Any], *arguments: Any) -> Future[Any]: ...

    def interrupt(self) -> None:
        """The job in hand is no longer wanted. If it has begun, it should end as soon as it can."""

    def restart(self) -> None:
        """Recover after ``BrokenExecutor``."""

    def close(self) -> None: ...


class InlineExecutor(Executor):
    """Every job is done by the time that ``submit`` returns."""

    def submit(self, job: Callable[..., Any], *arguments: Any) -> Future[Any]:
        result: Future[Any] = Future()
        result.set_result(job(*arguments))
        return result

    def interrupt(self) -> None:
        """There is never a job in hand."""

    def restart(self) -> None:
        """Nothing can break."""

    def close(self) -> None:
        """Nothing is held."""


class ProcessExecutor(Worker):
    def __init__(self, policy: Policy) -> None:
        self._wanted = multiprocessing.get_context("spawn").RawValue("q", 0)  # the number of the job that is
        super().__init__(_prepare, self._wanted, policy)
        self._caller = Worker(top_speed, policy) if policy.slow else None  # which loads and tries it there
        self.remote: Remote | None = partial(self._caller.submit, Policy.step, policy) if self._caller else None

    def submit(self, job: Callable[..., Any], *arguments: Any) -> Future[Any]:
        self.interrupt()
        return super().submit(_run, self._wanted.value, job, *arguments)

    def interrupt(self) -> None:
        self._wanted.value += 1

    def restart(self) -> None:
        """Either process may be the one that has died."""
        super().restart()
        if self._caller:
            self._caller.close()
            self._caller.restart()

    def close(self) -> None:
        super().close()
        if self._caller:
            self._caller.close()


# In a ProcessExecutor's process: the shared number of the job that is wanted, and that of the one that runs.
_wanted: Any = None
_running = 0


def still_wanted() -> bool:
    """For a long job to ask now and then."""
    return _wanted is None or _wanted.value == _running


def _prepare(wanted: Any, policy: Policy) -> None:
    global _wanted
    _wanted = wanted
    os.nice(5)  # on a busy machine, learning is what should wait
    warm_up()
    get_to_know(policy)


def _run(number: int, job: Callable[..., Any], *arguments: Any) -> Any:
    """Gives None for a job that was replaced before it began."""
    global _running
    _running = number
    return job(*arguments) if still_wanted() else None


@cache
def _same_policy(file: Path, robot: Robot, identity: str, fingerprint: tuple[float, ...], slow: bool) -> Policy:
    policy = Policy(file, robot=robot)
    if policy.identity != identity or not policy.answers_like(fingerprint):
        raise InputError(f"{file}: has changed since it was loaded; start again")
    policy.slow = slow  # as it was timed in the first process
    return policy


# A policy crosses to the other process by name, and is loaded there once.
copyreg.pickle(
    Policy, lambda policy: (_same_policy, (policy.file, policy.robot, policy.identity, policy.fingerprint, policy.slow))
)
