"""The results in a benchmark's folder. Each is written whole when its run ends, so a benchmark can be resumed."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from apg_ros.bench.run import Result, Run
from apg_ros.bench.scoring import Score
from apg_ros.errors import InputError
from apg_ros.files.atomic import write_atomically
from apg_ros.files.output import refuse_foreign

SETTINGS = "settings.json"
RESULT = "result.json"


class Ledger:
    """Refuses a folder whose results came from other settings, or from another scene of the same name."""

    def __init__(self, out: Path, fingerprint: dict[str, Any], scene_digests: dict[str, str]) -> None:
        self._out = out
        files = sorted(out.glob(f"runs/*/*/*/{RESULT}"))
        if files:
            known = _read(out / SETTINGS)
            if changed := [name for name in fingerprint if known.get(name) != fingerprint[name]]:
                raise InputError(f"--out: the results in '{out}' differ in {', '.join(changed)}; use another folder")
        self.results = [_result(file) for file in files]
        for result in self.results:
            if scene_digests.get(result.scene, result.scene_digest) != result.scene_digest:
                raise InputError(f"--out: '{out}' has results of another scene '{result.scene}'; use another folder")
        refuse_foreign(out / SETTINGS)
        _write(out / SETTINGS, fingerprint)

    def has(self, run: Run) -> bool:
        return (run.folder(self._out) / RESULT).is_file()

    def add(self, result: Result) -> None:
        run = Run(result.method, Path(f"{result.scene}.yaml"), result.seed)
        _write(run.folder(self._out) / RESULT, asdict(result))
        self.results.append(result)


def _result(file: Path) -> Result:
    fields = _read(file)
    try:
        for key in "trials", "episodes", "originals":
            fields[key] = [Score(**score) for score in fields[key]]
        return Result(**fields)
    except (KeyError, TypeError):
        raise InputError(f"{file}: not a result; delete it, and that run is made again") from None


def _read(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{file}: missing or damaged ({error}); use another folder for --out") from None


def _write(file: Path, content: dict[str, Any]) -> None:
    write_atomically(file, json.dumps(content).encode())
