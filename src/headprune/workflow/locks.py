"""Snakemake's lock outlives a hard kill, and does not say whose it is. So every run and job leaves its address."""

import atexit
import json
import os
import socket
from pathlib import Path

import psutil

from headprune.artifacts.files import remove, write_text

_LOCKS, _OWNERS = Path(".snakemake/locks"), Path(".snakemake/headprune/owners")


def announce(is_local: bool) -> Path:
    """Leaves a note until this process ends in any orderly way. A run that is not local may leave jobs in a queue."""
    host, process = socket.gethostname(), psutil.Process()
    note = _OWNERS / f"{host}-{process.pid}.json"
    write_text(note, json.dumps({"host": host, "pid": process.pid, "is_local": is_local}))
    atexit.register(note.unlink, missing_ok=True)
    return note


def is_locked() -> bool:
    return any(_LOCKS.glob("*.lock"))


def release_if_orphaned() -> bool:
    """Only if the lock's owners are known, ran on this machine alone, and are all gone."""
    owners = [json.loads(note.read_text(encoding="utf-8")) for note in _OWNERS.glob("*.json")]
    if not owners or not all(each["is_local"] and each["host"] == socket.gethostname() for each in owners):
        return False
    if any(_is_running(each["pid"]) for each in owners):
        return False
    remove(_LOCKS)
    forget_owners()
    return True


def forget_owners() -> None:
    remove(_OWNERS)


def _is_running(pid: int) -> bool:
    try:
        return pid != os.getpid() and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
