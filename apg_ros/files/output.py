"""The folder behind ``--out``: one command uses it at a time, and nothing that it held is lost. See docs/files.md."""

import fcntl
import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile

from apg_ros.errors import InputError
from apg_ros.files.atomic import write_atomically

EARLIER = "earlier"  # the folder of earlier results
REPLACEABLE = ".apg_replaceable.json"  # the SHA-256 of each result of a command that ended well
CHART_MARK = b"<!-- A chart by apg_ros -->\n"  # tells ours from a user's own matplotlib figures
# How each kind of result begins, in this release and in all before it.
BEGINNINGS = {
    "curve.csv": rb"episode,original_cost,added_cost,real_steps,passed\n",
    "run.json": rb'\{"experiment": "[\w-]+", "method": ',
    "settings.json": rb'\{"the code of apg_ros": ',
    "table.md": rb"\| +\| free |\| Family +\| Method +\| ",
    "reach.yaml": rb"# A reach policy .* trained by 'apg pretrain'",
    "reach.onnx": rb"(?s)\x08\x08:.{,12}\n\x0bobservation\n\x02c0\x12\x02n0",
    ".csv": rb"time,(joint_\d,){6}(joint_\d_command,){6}guard,model_error",
    ".html": rb'(?s)<!doctype html>\n<html lang="en"><head>.*</title><style>body\{font:15px/1\.5 sans-serif;max-width',
    ".svg": CHART_MARK
    + rb'|<svg xmlns="[^"]+" viewBox="0 0 (520 400|760 380)" width="\d+" style="[^"]*background:white',
}


class OutputFolder:
    """``names`` are the files that a command may write, relative to ``path``."""

    def __init__(self, path: Path, names: Iterable[str]) -> None:
        self.path = path
        self._names = list(names)
        self._superseded: list[Path] = []

    def check(self) -> None:
        """Find out now, and not after the work, that a result would have nowhere to go."""
        for folder in {self.path, *((self.path / name).parent for name in self._names)}:
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
        for name in self._names:
            refuse_foreign(self.path / name)

    def clear(self) -> None:
        """Move an earlier command's results to a new folder under ``earlier``, so that none passes for a new one."""
        replaceable = self._replaceable()
        earlier = next(folder for number in count(1) if not (folder := self.path / EARLIER / f"{number:04}").exists())
        with _writing_in(self.path):
            for name in self._present():
                (earlier / name).parent.mkdir(parents=True, exist_ok=True)
                if replaceable.pop(name, None) == _digest(self.path / name):
                    self._superseded.append(earlier / name)
                (self.path / name).rename(earlier / name)
        if earlier.exists():
            self._store(replaceable)

    def ended_well(self) -> None:
        """Delete the earlier results that also ended well and were never edited. The new ones may go the same way."""
        for file in self._superseded:
            file.unlink(missing_ok=True)
            with suppress(OSError):  # the folder holds something else
                os.removedirs(file.parent)
        self._store(self._replaceable() | {name: _digest(self.path / name) for name in self._present()})

    def _present(self) -> list[str]:
        return [name for name in self._names if (self.path / name).exists()]

    def _replaceable(self) -> dict[str, str]:
        try:
            return dict(json.loads((self.path / REPLACEABLE).read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def _store(self, replaceable: dict[str, str]) -> None:
        write_atomically(self.path / REPLACEABLE, json.dumps(replaceable).encode())


@contextmanager
def output_folder(path: Path, names: Iterable[str] = ()) -> Iterator[OutputFolder]:
    """Hold ``path`` for one command. Raises ``InputError`` if another holds it, or if ``names`` cannot be written."""
    with _writing_in(path):
        path.mkdir(parents=True, exist_ok=True)
        lock = os.open(path, os.O_RDONLY)  # the system releases it however this process ends
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"--out: another apg is writing in '{path}'; wait, or choose another folder") from None
        except OSError:
            pass  # a network file system may be unable to lock a folder
        folder = OutputFolder(path, names)
        with _writing_in(path):
            folder.check()
        yield folder
    finally:
        os.close(lock)


def numbered(path: Path, pattern: str, least: int = 0) -> Iterator[str]:
    """``pattern`` with the numbers from 1 to ``least``, and on for as long as ``path`` has results of those names."""
    for number in count(1):
        name = pattern.format(number)
        if number > least and not _is_result(path / name):
            return
        yield name


def refuse_foreign(file: Path) -> None:
    """Raise ``InputError`` if something that apg did not write has the name of a result."""
    if os.path.lexists(file) and not _is_result(file):
        raise InputError(f"--out: '{file}' was not written by apg, and is in the way; move it, or use another folder")


def _is_result(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return bool(re.match(BEGINNINGS.get(file.name) or BEGINNINGS[file.suffix], stream.read(4096)))


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@contextmanager
def _writing_in(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"'{error.filename}' is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"--out: cannot write in '{path}': {problem}") from None
