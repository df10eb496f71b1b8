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
from numba.core.caching import UserProvidedCacheLocator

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


class CacheByContent(UserProvidedCacheLocator):
    """Wherever the source lies, so that a copy which colcon or pip has installed finds what ``make`` has compiled."""

    @classmethod
    def get_suitable_cache_subpath(cls, py_file: str) -> str:
        return numba.__version__


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    if function.__module__ not in _stamps:
        _stamps[function.__module__] = _stamp_of(function)
    config: Any = numba.config
    usual = config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES
    config.CACHE_DIR = str(_CACHE / _stamps[function.__module__])
    config.CACHE_LOCATOR_CLASSES = f"{__name__}.{CacheByContent.__name__}"
    try:
        return cast(Function, numba.njit(function, cache=True, error_model="numpy", fastmath=_FAST_MATH, **options))
    finally:
        config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = usual


def _stamp_of(function: Callable[..., Any]) -> str:
    """The name of the cache folder for a kernel's file: a digest of that, its constants and the kernels it imports.

    numba only notices changes to the file itself, and a guard that kept the last release's geometry would be unsafe.
    """
    names = function.__globals__
    imported = {_stamps.get(getattr(value, "__module__", ""), "") for value in names.values()}
    constants = {name: value for name, value in names.items() if isinstance(value, int | float | tuple)}
    source = Path(function.__code__.co_filename).read_bytes() + repr([sorted(imported), constants]).encode()
    return hashlib.sha256(source).hexdigest()[:16]
