"""The terminal: shows that a command is at work, and keeps what happens there from costing it that work."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

PATIENCE = 1.5  # s after which a command shows its progress
STARTING = "starting; the first time, this compiles for up to a minute"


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


@contextmanager
def progress(doing: str) -> Iterator[Callable[[str], None]]:
    """On a terminal, keep a line that says what is being done and for how long. Gives a function that changes it.

    It only appears once the work has lasted a while, so that a quick command does not pay for loading it.
    """
    saying = [doing]
    with ExitStack() as shown:
        timer = threading.Timer(PATIENCE, lambda: shown.enter_context(_spinner(lambda: saying[-1])))
        if sys.stderr.isatty():
            timer.start()
        try:
            yield saying.append
        finally:
            timer.cancel()
            if timer.is_alive():
                timer.join()


def _spinner(saying: Callable[[], str]) -> Any:
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    began = time.monotonic() - PATIENCE
    spinner = Spinner("line")

    def line() -> Spinner:
        spinner.update(text=Text(f"{saying()} ({time.monotonic() - began:.0f} s)", no_wrap=True))
        return spinner

    console = Console(file=sys.stderr, soft_wrap=True)
    return Live(console=console, get_renderable=line, transient=True, redirect_stdout=sys.stdout.isatty())
