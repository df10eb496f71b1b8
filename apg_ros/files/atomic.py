"""Writes a file whole or not at all."""

import os
from pathlib import Path

from apg_ros.errors import InputError


def write_atomically(file: Path, content: bytes) -> None:
    """A crash or a full disk leaves whatever was there before. Raises ``InputError`` if it cannot be written."""
    partial = file.with_name(f".{file.name}.{os.getpid()}.partial")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{file}: cannot be written: {error.strerror}") from None
