"""Keeps what happens at the terminal from costing a command its work."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO


class _Unheeded:
    """A stream that discards its text once the reader has gone, as ``head`` does after its lines."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._outliving_reader():
            encoding = self._stream.encoding or "utf-8"  # which may lack some of the letters in a name
            self._stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        return len(text)

    def flush(self) -> None:
        with self._outliving_reader():
            self._stream.flush()

    @contextmanager
    def _outliving_reader(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())  # or Python would fail again as it exits
            if not isinstance(error, BrokenPipeError):
                raise


@contextmanager
def outliving_readers() -> Iterator[None]:
    """Carry on with the work if nobody reads standard output, or standard error, any more."""
    with redirect_stdout(_Unheeded(sys.stdout)), redirect_stderr(_Unheeded(sys.stderr)):
        yield


@contextmanager
def interrupted_by_sigterm() -> Iterator[None]:
    """Take SIGTERM for Ctrl-C, so that the motion in hand is kept and reported."""
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)
