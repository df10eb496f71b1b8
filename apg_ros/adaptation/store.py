"""The folder that holds an adapter. A save adds to it, and never destroys what was learned. See docs/files.md."""

import fcntl
from itertools import count
from pathlib import Path

from apg_ros.adaptation.detours import Detours
from apg_ros.adaptation.file_format import contents, decode, encode
from apg_ros.dynamics.model import nominal_fit
from apg_ros.errors import InputError
from apg_ros.files.atomic import write_atomically
from apg_ros.learning.fit import Fit
from apg_ros.policy.policy import Policy

FILE_NAME = "adapter.safetensors"
BACKUP_NAME = f"previous_{FILE_NAME}"
LOCK_NAME = ".adapter.lock"


class AdapterStore:
    """What a running loop last loaded or saved, so that its next save there leaves out the detours it has dropped."""

    def __init__(self, policy: Policy, folder: Path | None) -> None:
        self._policy = policy
        self.folder = folder
        self.detours, self.fit = stored_adapter(folder, policy) if folder else ((), nominal_fit(policy.robot))

    def save(self, folder: Path, detours: Detours, fit: Fit) -> Path:
        file = save_adapter(folder, detours, fit, self._policy, self.detours if folder == self.folder else ())
        self.folder = folder
        self.detours = detours
        self.fit = fit
        return file


def load_adapter(folder: Path, policy: Policy) -> tuple[Detours, Fit]:
    """Raises ``InputError`` if there is none, or if it is unreadable, damaged, too new or another policy's."""
    content = _read(folder / FILE_NAME)
    if content is None:
        raise InputError(f"adapter: there is no {FILE_NAME} in '{folder}'; give the folder that 'apg adapt' wrote")
    return decode(content, folder / FILE_NAME, policy)


def stored_adapter(folder: Path, policy: Policy) -> tuple[Detours, Fit]:
    """As ``load_adapter``, but a folder with no adapter gives one that has learned nothing."""
    content = _read(folder / FILE_NAME)
    return ((), nominal_fit(policy.robot)) if content is None else decode(content, folder / FILE_NAME, policy)


def save_adapter(folder: Path, detours: Detours, fit: Fit, policy: Policy, replaces: Detours = ()) -> Path:
    """Add ``detours`` to the adapter in ``folder``. One that ``load_adapter`` would refuse is refused, and left.

    ``replaces`` is what the caller loaded from that folder: of those detours, only the ones still in ``detours`` stay.
    The policy's model is never run, so this may be called from a thread beside the control tick.
    """
    file = folder / FILE_NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / LOCK_NAME).open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # else the later of two saves at once would drop the earlier one's detours
            if (content := _read(file)) is not None:
                stored, stored_fit = decode(content, file, policy)
                _back_up(folder, content, stored, policy)
                detours = _without(stored, detours + replaces) + detours
                fit = fit if fit.samples else stored_fit
            write_atomically(file, encode(detours, fit, policy))
    except OSError as error:
        raise InputError(f"{file}: cannot be written: {error.strerror}") from None
    return file


def _back_up(folder: Path, content: bytes, stored: Detours, policy: Policy) -> None:
    """Keep ``content``, which holds ``stored``. An earlier backup that may hold more than that gets a number."""
    backup = folder / BACKUP_NAME
    try:
        earlier = _read(backup)
        holds_more = earlier is not None and bool(_without(decode(earlier, backup, policy)[0], stored))
    except InputError:  # damaged, or another policy's
        holds_more = True
    if holds_more:
        numbered = (backup.with_stem(f"{backup.stem}_{number}") for number in count(1))
        backup.rename(next(file for file in numbered if not file.exists()))
    write_atomically(backup, content)


def _without(detours: Detours, others: Detours) -> Detours:
    unwanted = set(map(contents, others))
    return tuple(detour for detour in detours if contents(detour) not in unwanted)


def _read(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror}") from None
