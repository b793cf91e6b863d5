"""Fingerprints of the user's files, since Snakemake alone misses an older file or an edit inside a folder."""

import json
import math
import os
from contextlib import suppress
from pathlib import Path

from headprune.artifacts.fingerprints import file_fingerprint, fingerprint

MEMORY = Path(".snakemake/headprune/fingerprints")
_WORTH_REMEMBERING_BYTES = 16 << 20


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
