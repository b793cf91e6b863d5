"""Tasks turn examples into pieces, and say where the model's answer is read. A new task is a new file and row."""

from headprune.config.data import TaskName
from headprune.tasks.classification import TEXT_CLASSIFICATION
from headprune.tasks.encoded import Task
from headprune.tasks.language_modeling import LANGUAGE_MODELING
from headprune.tasks.question_answering import QUESTION_ANSWERING
from headprune.tasks.tagging import TOKEN_CLASSIFICATION
from headprune.tasks.translation import TRANSLATION

TASKS: dict[TaskName, Task] = {
    "token_classification": TOKEN_CLASSIFICATION,
    "text_classification": TEXT_CLASSIFICATION,
    "language_modeling": LANGUAGE_MODELING,
    "question_answering": QUESTION_ANSWERING,
    "translation": TRANSLATION,
}


def task_of_class(name: str) -> TaskName | None:
    """The task of a Transformers class such as BertForTokenClassification."""
    return next((task for task, row in TASKS.items() if name.endswith(row.auto_class.removeprefix("AutoModel"))), None)
