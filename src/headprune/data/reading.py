"""The reader of each task."""

from headprune.artifacts.examples import Examples
from headprune.config.data import Source, TaskName
from headprune.data.labelled_texts import read_labelled_texts
from headprune.data.plain_texts import read_plain_texts
from headprune.data.questions import read_questions
from headprune.data.tagged import read_tagged
from headprune.data.translations import read_translations

READERS = {
    "token_classification": read_tagged,
    "text_classification": read_labelled_texts,
    "language_modeling": read_plain_texts,
    "question_answering": read_questions,
    "translation": read_translations,
}


def read_examples(source: Source, task: TaskName) -> Examples:
    return READERS[task](source)
