"""A process that does slow work, so that the control tick never waits for it."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import suppress
from types import ModuleType
from typing import Any


class Worker:
    """Runs jobs one at a time, in order, after ``prepare(*arguments)``. It never outlives its parent.

    If its process dies, ``submit`` and the futures raise ``BrokenExecutor`` until ``restart``.
    """

    def __init__(self, prepare: Callable[..., object], *arguments: Any) -> None:
        self._preparation = prepare, arguments
        self._start()

    def restart(self) -> None:
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        others = set(multiprocessing.active_children())
        self._pool = ProcessPoolExecutor(1, context, _begin, self._preparation)
        # A new process would run the main script again, which a user's script does not expect, and no job needs.
        main = sys.modules["__main__"]
        sys.modules["__main__"] = ModuleType("__main__")
        try:
            self.ready = self._pool.submit(os.getpid)  # the pool only starts its process for a job
        finally:
            sys.modules["__main__"] = main
        self._processes = set(multiprocessing.active_children()) - others

    def submit(self, job: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._pool.submit(job, *arguments)

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        self._pool.shutdown()


def _begin(prepare: Callable[..., object], arguments: tuple[Any, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which stops the arm first
    end_with_parent()
    # Woken by a tick's job, an ordinary process would take the core before that tick is over.
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        with suppress(OSError):  # a sandbox may refuse
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    prepare(*arguments)


def end_with_parent() -> None:
    """Have this child process end when its parent does, even if that is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
