import os
import shutil
import subprocess
import sys
import tempfile

import pytest
from studies import PRELOADING, Study


@pytest.fixture(scope="session", autouse=True)
def job_server():
    # A socket's path must be short, which pytest's folders are not.
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HEADPRUNE_TEST_SERVER"] = address = f"{folder}/jobs"
        # The libraries read these when they are imported. No job may need the network.
        env = os.environ | {"HF_HUB_OFFLINE": "1", "TRANSFORMERS_VERBOSITY": "error", "OMP_NUM_THREADS": "1"}
        command = [sys.executable, "-P", str(PRELOADING / "server.py"), address]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as server:
            server.stdout.readline()
            yield
            server.terminate()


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
