"""Every row of the task and method tables holds together."""

import pkgutil
from operator import attrgetter

import pytest
import transformers
from studies import ROOT

from headprune.methods.table import METHODS
from headprune.metrics.table import METRICS
from headprune.study.loading import load_study
from headprune.tasks import TASKS

# It has every block that a row can name.
STUDY = load_study([ROOT / "examples/lahis.yaml"])


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_task_names_a_class_metrics_and_keys_that_exist(task):
    assert hasattr(transformers, task.auto_class)
    assert set(task.metrics) <= set(METRICS)
    attrgetter(*task.keys)(STUDY)


@pytest.mark.parametrize("name", [name for name, row in METHODS.items() if row.gives])
def test_a_method_names_a_function_tasks_and_options_that_exist(name):
    row = METHODS[name]
    assert row.pools or callable(pkgutil.resolve_name(f"headprune.{row.function}"))
    assert set(row.tasks) <= set(TASKS)
    assert row.starts_from is None or METHODS[row.starts_from].gives == "ranking"
    assert isinstance(STUDY.options_of(name), row.options or type(None)) or row.gives == "mask"
