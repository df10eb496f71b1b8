"""Spreads runs over local cores or a Ray cluster. Either way, results come back as they are ready."""

import multiprocessing
import signal
import socket
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from apg_ros.errors import ApgError, InputError
from apg_ros.runtime.worker import end_with_parent

RESUME = "the finished runs are kept, and the same command resumes"


def on_cores[Job, Answer](work: Callable[[Job], Answer], jobs: Sequence[Job], cores: int) -> Iterator[Answer]:
    if cores == 1:
        yield from map(work, jobs)
        return
    pool = ProcessPoolExecutor(cores, multiprocessing.get_context("spawn"), _begin)
    try:
        for future in as_completed([pool.submit(work, job) for job in jobs]):
            yield future.result()
    except BrokenProcessPool:
        raise ApgError(f"a worker died, perhaps for lack of memory; {RESUME}") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _begin() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker at once, and without a traceback
    end_with_parent()


def on_ray[Job, Answer](work: Callable[[Job], Answer], jobs: Sequence[Job], address: str) -> Iterator[Answer]:
    """Each job takes one of the cluster's cores. ``address`` is its head's, as HOST:PORT."""
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise InputError(f"--ray: must be the HOST:PORT of a cluster's head, not '{address}'")
    try:
        socket.create_connection((host, int(port)), timeout=5).close()  # Ray itself would go on trying for minutes
    except OSError as error:
        raise InputError(f"--ray: no cluster answers at '{address}' ({error}); start one with 'ray start'") from None
    try:
        import ray
    except ImportError as error:
        raise InputError(f"--ray: needs the optional Ray ({error}); install apg_ros[bench]") from None
    try:
        ray.init(address, log_to_driver=False)
        remote: Any = ray.remote(num_cpus=1)(_call)
        waiting = [remote.remote(work, job) for job in jobs]
        while waiting:
            (ready,), waiting = ray.wait(waiting)
            yield ray.get(ready)
    except (ray.exceptions.RayError, ConnectionError) as error:
        if isinstance(cause := getattr(error, "cause", None), ApgError):
            raise cause from None
        raise ApgError(
            f"--ray: {str(error).strip().splitlines()[-1]}; every node needs this apg_ros, and the files at the same "
            f"paths; {RESUME}"
        ) from None
    finally:
        ray.shutdown()


def _call[Job, Answer](work: Callable[[Job], Answer], job: Job) -> Answer:
    return work(job)
