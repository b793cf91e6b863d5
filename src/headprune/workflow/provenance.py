"""What each result was made from, kept beside the results. Snakemake keeps that only in `.snakemake/`."""

import json
import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from headprune.artifacts.files import read_json, remove, write_json
from headprune.artifacts.fingerprints import file_fingerprint, fingerprint
from headprune.errors import InputError

FORMAT_VERSION = 1
MEMORY = Path(".snakemake/headprune/fingerprints")
_WORTH_REMEMBERING_BYTES = 16 << 20


class JobRecord:
    def __init__(self, state: Path, outputs: list[str]) -> None:
        self._outputs, self._folder = outputs, state / "jobs" / fingerprint(outputs[0])
        self._record: dict[str, Any] = {}
        with suppress(InputError):
            self._record = read_json(self._folder / "record.json", FORMAT_VERSION)

    def matches(self, settings: str) -> bool:
        """Whether the outputs come from these settings, and from the input files as they are now."""
        inputs = self._record.get("inputs", {})
        is_unchanged = (_content(path) == content for path, content in inputs.items() if Path(path).exists())
        return self._record.get("settings") == settings and all(is_unchanged)

    def forget(self) -> None:
        """Before a run, so that a kill cannot leave new outputs under the old record."""
        remove(self._folder)

    def write(self, settings: str, inputs: list[str]) -> None:
        """After a run, with the job's settings and its input files."""
        record = {"settings": settings, "inputs": {path: _content(path) for path in inputs}, "made": self._outputs}
        write_json(self._folder / "record.json", record, FORMAT_VERSION)


@cache
def _content(name: str) -> str:
    path = Path(name)
    files = [file for file in sorted(path.rglob("*")) if file.is_file() and file.name != ".snakemake_timestamp"]
    return watch(files if path.is_dir() else [path], MEMORY)


def watch(files: list[Path], memory: Path, most_bytes: float = math.inf) -> str:
    """Large files are hashed again only when their status changes. The change time cannot be set back."""
    return fingerprint([_fingerprint(file, memory) if _is_readable(file, most_bytes) else None for file in files])


def _is_readable(file: Path, most_bytes: float) -> bool:
    """The job that reads any other file will refuse it, without stopping the other languages."""
    return os.access(file, os.R_OK) and file.stat().st_size <= most_bytes


def _fingerprint(file: Path, memory: Path) -> str:
    status = file.stat()
    if status.st_size < _WORTH_REMEMBERING_BYTES:
        return file_fingerprint(file)
    note = memory / fingerprint(str(file.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    with suppress(OSError, ValueError):
        return json.loads(note.read_text())
    found = file_fingerprint(file)
    with suppress(OSError):
        memory.mkdir(parents=True, exist_ok=True)
        note.write_text(json.dumps(found))
    return found
