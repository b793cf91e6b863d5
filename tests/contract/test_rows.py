"""Every row of the task and method tables holds together."""

import pkgutil

import pytest
import transformers

from headprune.config.study import Study
from headprune.scoring.methods import METHODS
from headprune.tasks import TASKS
from headprune.tasks.metrics import METRICS


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_task_names_a_class_metrics_and_keys_that_exist(task):
    assert hasattr(transformers, task.auto_class)
    assert set(task.metrics) <= set(METRICS)
    assert {key.partition(".")[0] for key in task.keys} <= set(Study.model_fields)


@pytest.mark.parametrize("name", [name for name, row in METHODS.items() if row.gives])
def test_a_method_names_a_function_and_tasks_that_exist(name):
    row = METHODS[name]
    assert (row.selects and not row.function) or callable(pkgutil.resolve_name(f"headprune.{row.function}"))
    assert set(row.tasks) <= set(TASKS)
    assert row.starts_from is None or METHODS[row.starts_from].gives == "ranking"
