"""Tasks turn examples into pieces, and say where the model's answer is read. A new task is a new file and row."""

from headprune.config.data import TaskName
from headprune.tasks.classification import TEXT_CLASSIFICATION
from headprune.tasks.encoded import Task
from headprune.tasks.tagging import TOKEN_CLASSIFICATION

TASKS: dict[TaskName, Task] = {"token_classification": TOKEN_CLASSIFICATION, "text_classification": TEXT_CLASSIFICATION}


def task_of_class(name: str) -> TaskName | None:
    """The task of a Transformers class such as BertForTokenClassification."""
    return next((task for task, row in TASKS.items() if name.endswith(row.auto_class.removeprefix("AutoModel"))), None)
