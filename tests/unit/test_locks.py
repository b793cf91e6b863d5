import json
import socket
import subprocess
import sys

import pytest

from headprune.workflow.locks import is_locked, release_if_orphaned


@pytest.mark.parametrize(
    ("owner", "is_released"),
    [
        ({}, True),
        ({"pid": 1}, False),
        ({"host": "another"}, False),
        ({"is_local": False}, False),
        (None, False),
    ],
)
def test_a_lock_is_released_only_if_its_owner_is_surely_dead(tmp_path, monkeypatch, owner, is_released):
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as ended:
        pass
    monkeypatch.chdir(tmp_path)
    for folder in ("locks", "headprune/owners"):
        (tmp_path / ".snakemake" / folder).mkdir(parents=True)
    (tmp_path / ".snakemake/locks/0.input.lock").touch()
    if owner is not None:
        note = {"host": socket.gethostname(), "pid": ended.pid, "is_local": True} | owner
        (tmp_path / ".snakemake/headprune/owners/one.json").write_text(json.dumps(note))
    assert (release_if_orphaned(), is_locked()) == (is_released, not is_released)
