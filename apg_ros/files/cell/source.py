"""Finds and reads the files of a cell. Nothing is fetched, and no slow work is done twice."""

import os
import xml.etree.ElementTree as ET
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn
from urllib.parse import unquote

from apg_ros.arm.obstacle import MOST_OBSTACLES, Obstacle
from apg_ros.errors import InputError
from apg_ros.resources import user_path

LARGEST_FILE = 100_000_000  # bytes

_remembered: dict[Hashable, tuple[Obstacle, ...] | str] = {}  # the last used comes last


@contextmanager
def about(what: object) -> Iterator[None]:
    """Begin the message of any ``InputError`` with ``what``."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{what}: {error}") from None


def find(address: str, folder: Path | None) -> Path:
    """The file at a path, ``file://`` or ``package://`` address, which was given in a file in ``folder``, if any."""
    scheme, separator, rest = address.partition("://")
    if not separator:
        if folder is None and not user_path(address).is_absolute():
            raise InputError(f"'{address}' does not say where the file is; begin it with file:// or package://")
        return (folder or Path()) / user_path(address)
    if scheme == "file":
        return find(unquote(rest), folder)
    if scheme != "package":
        raise InputError(f"'{address}' is not on this computer; save the file, and use file:// or package://")
    package, _, inside = rest.partition("/")
    installed = [Path(prefix, "share", package) for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)]
    around = [folder.resolve(), *folder.resolve().parents] if folder else []
    for candidate in installed + [each for each in around if each.name == package]:
        if candidate.is_absolute() and os.path.isdir(candidate):
            return candidate / unquote(inside).lstrip("/")
    raise InputError(f"'{address}': there is no package '{package}'; source its workspace, or give the file's path")


def version(file: Path) -> Hashable:
    """What changes whenever the file does."""
    if not os.path.isfile(file):
        raise InputError("there is no such file")
    status = file.stat()
    if not status.st_size:
        raise InputError("it is empty; export it again")
    if status.st_size > LARGEST_FILE:
        raise InputError(f"larger than the limit of {LARGEST_FILE / 1e6:g} MB; export it with fewer triangles")
    return file.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def read_bytes(file: Path) -> bytes:
    version(file)
    try:
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None


def as_text(content: bytes) -> str:
    """Only names and comments can have other letters than ASCII's, so no wrong one changes a shape."""
    text = content.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("it is not text in UTF-8; save it as that")
    return text


class _WithoutEntities(ET.TreeBuilder):
    def doctype(self, *_: object) -> NoReturn:
        raise InputError("it has a <!DOCTYPE>, whose entities are not expanded; remove that")


def parse_xml(content: bytes) -> ET.Element:
    try:
        return ET.fromstring(content, ET.XMLParser(target=_WithoutEntities()))
    except (ET.ParseError, ValueError, LookupError) as error:  # the last two are for unknown encodings
        raise InputError(f"not valid XML: {error}") from None


def remembered(key: Hashable, work: Callable[[], Sequence[Obstacle]]) -> tuple[Obstacle, ...]:
    """What ``work`` gave or raised when it was first asked for under ``key``."""
    result = _remembered.pop(key, None)
    if result is None:
        try:
            result = tuple(work())
        except InputError as error:
            result = str(error)
    _remembered[key] = result
    if len(_remembered) > MOST_OBSTACLES:
        del _remembered[next(iter(_remembered))]
    if isinstance(result, str):
        raise InputError(result)
    return result
