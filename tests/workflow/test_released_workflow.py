"""The rules and result paths of a release remain, and its results folders are picked up as they are."""

import json
import re
import shlex
import shutil

import pytest
from studies import ROOT, Study

RELEASED = ROOT / "tests/released/studies"
# Each would sample or train again if its settings changed.
COSTLY = {"fetch_model", "read_train", "name_labels", "finetune", "describe_model", "sample_dev", "train_l0"}
COSTLY |= {"shapley", "shapley_screen", "shapley_shard", "monte_carlo", "reseed_shapley", "train_soft_mask"}


def planned_jobs(folder):
    """For each result path, its rule and, if that is costly, its settings."""
    jobs = {}
    for block in re.split(r"^(?:local)?rule ", Study(folder).run("all", "export", "-n", "-p"), flags=re.MULTILINE)[1:]:
        rule, outputs = block.partition(":")[0], re.search(r"^    output: (.*)", block, re.MULTILINE)
        for path in outputs[1].split(", ") if outputs else []:
            jobs[path] = {"rule": rule}
            if rule in COSTLY:
                words = shlex.split(re.search(r"PYTHONPATH=.*", block)[0])
                jobs[path]["settings"] = next(word for word in words if word.startswith('{"algorithm"'))
    return jobs


def comparable(job):
    """A corrected stage reruns under a higher number, and then replays its state. So do jobs that only read data."""
    settings = json.loads(job.get("settings", "{}").replace(',"skip_empty":false', ""))
    if job["rule"] not in ("fetch_model", "finetune", "train_l0"):
        settings.pop("algorithm", None)
    return job["rule"], settings


@pytest.mark.parametrize("name", ["encoder", "decoder", "translator"])
def test_released_paths_come_from_the_same_rules_with_the_same_settings(name, tmp_path):
    shutil.copy(RELEASED / f"{name}.yaml", tmp_path / "study.yaml")
    released, jobs = json.loads((RELEASED / f"{name}-jobs.json").read_text()), planned_jobs(tmp_path)
    assert {path: comparable(jobs[path]) for path in released} == {
        path: comparable(job) for path, job in released.items()
    }
