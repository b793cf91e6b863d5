"""Atomic, versioned reads and writes that every stored format is built on."""

import json
import os
import shutil
import subprocess
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

from headprune.errors import InputError

StrPath = str | os.PathLike[str]


@contextmanager
def atomic(path: StrPath, merge: bool = False) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, which becomes `path` only once it is whole and on disk.

    With `merge`, a folder that is already there keeps the files that the new one does not replace.
    """
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield scratch
        for file in scratch.rglob("*") if scratch.is_dir() else [scratch]:
            if file.is_file() and not file.is_symlink():
                with file.open("rb") as handle:
                    os.fsync(handle.fileno())
        if merge and target.is_dir():
            for file in [each for each in scratch.rglob("*") if not each.is_dir()]:
                (target / file.relative_to(scratch)).parent.mkdir(exist_ok=True)
                file.replace(target / file.relative_to(scratch))
            return
        if scratch.is_dir():
            remove(target)
        scratch.replace(target)
    finally:
        remove(scratch)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_partials(path: Path) -> None:
    """Delete what a killed writer of `path` left behind. Only for paths with one writer at a time."""
    for leftover in path.parent.glob(f".{path.name}.????????.partial"):
        remove(leftover)


@contextmanager
def swept(paths: Sequence[StrPath]) -> Iterator[None]:
    """Leaves no partial copy of these paths, even if this process is killed while it writes one."""
    for path in paths:
        remove_partials(Path(path))
    stems = [Path(path).with_name(f".{Path(path).name}") for path in paths]
    # The shell waits for its input to close, which even SIGKILL does. In its own session, it outlives the job's group.
    script = 'read _; for stem; do rm -rf -- "$stem".????????.partial; done'
    command = ["/bin/sh", "-c", script, "sh", *map(str, stems)]
    with subprocess.Popen(command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True):
        yield


def write_text(path: StrPath, text: str) -> None:
    """Whole or not at all."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def check_version(path: StrPath, record: Any, supported: int) -> None:
    """Refuses a record that headprune did not write, or that a later release did."""
    version = record.get("format_version") if isinstance(record, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} has no format_version, so headprune did not write it. Check the path.")
    if version > supported:
        raise InputError(f"{path} has format version {version}; this release reads {supported}. Upgrade headprune.")


def write_json(path: StrPath, record: dict[str, Any], version: int) -> None:
    write_text(path, json.dumps({"format_version": version, **record}, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: StrPath, version: int) -> dict[str, Any]:
    """`version` is the latest that this release reads."""
    try:
        record = json.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as JSON ({error}). Check the path, or make it again.") from error
    check_version(path, record, version)
    return record
