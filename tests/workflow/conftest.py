import shutil

import pytest
from studies import Study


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
