import os
import shutil
from unittest import mock

import pytest
from studies import Study

from headprune.workflow.job_server import ADDRESS, start_server


@pytest.fixture(scope="session", autouse=True)
def job_server():
    """One for all runs, since starting it is nearly all the work of a run on a tiny model."""
    # No job may need the network.
    with mock.patch.dict(os.environ, HF_HUB_OFFLINE="1"):
        start_server()
        address = os.environ.get(ADDRESS)
    with mock.patch.dict(os.environ, {ADDRESS: address} if address else {}):
        yield


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    study = Study.create(tmp_path_factory.mktemp("a study"))
    output = study.run()
    return study, study.copy_to(tmp_path_factory.mktemp("saved") / "study"), output


@pytest.fixture
def finished(pristine):
    """A study that has run to the end, put back after each test. It stays in place: its model's path is a setting."""
    study, saved, _ = pristine
    yield study
    shutil.rmtree(study.folder)
    saved.copy_to(study.folder)
