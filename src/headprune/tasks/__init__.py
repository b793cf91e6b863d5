"""A row per task, without torch. A new task is a new file that ends in its row, and a name in this list."""

from headprune.tasks.classification import TEXT_CLASSIFICATION
from headprune.tasks.language_modeling import LANGUAGE_MODELING
from headprune.tasks.question_answering import QUESTION_ANSWERING
from headprune.tasks.tagging import TOKEN_CLASSIFICATION
from headprune.tasks.task import Kind, Task
from headprune.tasks.translation import TRANSLATION

TASKS = {
    task.name: task
    for task in (TOKEN_CLASSIFICATION, TEXT_CLASSIFICATION, LANGUAGE_MODELING, QUESTION_ANSWERING, TRANSLATION)
}


def tasks_for(*kinds: Kind) -> tuple[str, ...]:
    """The names of the tasks that these kinds of model do."""
    return tuple(task.name for task in TASKS.values() if task.kind in kinds)


def task_of_class(name: str) -> Task | None:
    """The task of a Transformers class such as BertForTokenClassification."""
    return next((task for task in TASKS.values() if name.endswith(task.auto_class.removeprefix("AutoModel"))), None)
