import os
import time

import pytest

from headprune.artifacts.fingerprints import file_fingerprint
from headprune.workflow import provenance


@pytest.fixture
def hashed(monkeypatch):
    """The files that are read for their fingerprint, with every file counting as large."""
    paths = []
    monkeypatch.setattr(provenance, "_WORTH_REMEMBERING_BYTES", 0)
    monkeypatch.setattr(provenance, "file_fingerprint", lambda path: paths.append(path) or file_fingerprint(path))
    return paths


@pytest.fixture
def file(tmp_path):
    (tmp_path / "weights").write_bytes(b"first")
    return tmp_path / "weights"


def test_an_unchanged_file_is_read_once(file, hashed):
    assert provenance.watch([file], file.parent / "memory") == provenance.watch([file], file.parent / "memory")
    assert hashed == [file]


def test_an_edit_that_keeps_the_size_and_the_date_is_seen(file, hashed):
    before, status = provenance.watch([file], file.parent / "memory"), file.stat()
    # The change time moves in ticks of a few milliseconds.
    time.sleep(0.02)
    file.write_bytes(b"other")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert provenance.watch([file], file.parent / "memory") != before
    assert hashed == [file, file]


def test_a_damaged_or_unwritable_memory_costs_only_time(file, hashed):
    expected = provenance.watch([file], file.parent / "memory")
    (note,) = (file.parent / "memory").iterdir()
    note.write_text('"cut o')
    assert (
        provenance.watch([file], file.parent / "memory") == provenance.watch([file], file / "not a folder") == expected
    )
    assert len(hashed) == 3
