"""Compilation of the numerical kernels, with a disk cache that cannot go stale."""

import gc
import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import numba

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "apg_ros"
_stamps: dict[str, str] = {}
# Reordering arithmetic is fine. Assuming that there is no NaN is not: the guard must see one.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile ``function`` on its first call, or load it from the cache."""
    return _compile(function)


def inner_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A ``kernel`` that makes no arrays. It need not count references, which would take longer than its arithmetic."""
    return _compile(function, _nrt=False, forceinline=True)


@contextmanager
def quick_start() -> Iterator[None]:
    """Load the first kernels in this, to save a third of a command's start-up time.

    With its first kernel numba imports SciPy's linear algebra, only to see whether it is there. No kernel here uses it.
    It also makes a great many lasting objects, and collecting among them would cost several control ticks.
    """
    hidden = "scipy.linalg" not in sys.modules
    if hidden:
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        if hidden:
            del sys.modules["scipy.linalg"]


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    # numba only notices changes to a kernel's own file. A guard that kept the last release's geometry would be unsafe,
    # so the cache folder is named after that file and all the kernel files that it imports from.
    if function.__module__ not in _stamps:
        imported = {_stamps.get(getattr(value, "__module__", ""), "") for value in function.__globals__.values()}
        source = Path(function.__code__.co_filename).read_bytes() + "".join(sorted(imported)).encode()
        _stamps[function.__module__] = hashlib.sha256(source).hexdigest()[:16]
    config: Any = numba.config
    usual = config.CACHE_DIR
    config.CACHE_DIR = str(_CACHE / _stamps[function.__module__])
    try:
        return cast(Function, numba.njit(function, cache=True, error_model="numpy", fastmath=_FAST_MATH, **options))
    finally:
        config.CACHE_DIR = usual
