"""From a source, files or a Hub data set, to its examples."""

from pathlib import Path

from headprune.artifacts.examples import Example, Examples
from headprune.config.data import GENERATIVE_TASKS, Source, TaskName
from headprune.data.files import read_file, read_table
from headprune.data.gold import keep_gold
from headprune.data.hub import hub_name, load_split
from headprune.data.languages import LanguageAbsent
from headprune.data.running_text import read_running_text
from headprune.data.table import Table
from headprune.errors import InputError


def read_examples(source: Source, task: TaskName) -> Examples:
    """Every example of the source, in order, with data.label_map applied."""
    if task in GENERATIVE_TASKS:
        return read_running_text(source, task)
    from_hub = source.hub and not source.files
    parts: list[Table | Path] = load_split(source) if from_hub else [Path(file) for file in source.files]
    items: list[Example] = []
    notices: list[str] = []
    absences: list[LanguageAbsent] = []
    for part in parts:
        try:
            found = read_file(part, source, task) if isinstance(part, Path) else read_table(part, source, task)
        except LanguageAbsent as absence:
            absences.append(absence)
            notices.append(f"{part.name}: has no rows in the language '{source.language}'.")
            continue
        if not found.items:
            raise InputError(f"{part.name}: has no examples. Check the file, or remove it from data.{source.split}.")
        if task == "text_classification" and items and len(items[0].texts) != len(found.items[0].texts):
            raise InputError(
                f"{found.items[0].origin}: single texts and pairs cannot be mixed, as here and at {items[0].origin}. "
                f"Check data.{source.split} and data.format.columns."
            )
        items += found.items
        notices += found.notices
    if absences and not items:
        raise absences[0]
    examples = keep_gold(Examples(items, notices), source.label_map)
    if not examples.items:
        place = hub_name(source) if from_hub else ", ".join(source.files) or f"data.{source.split}"
        raise InputError(
            " ".join([f"{place}: has no labelled examples.", *examples.notices, f"Give others in data.{source.split}."])
        )
    return examples


def read_labelled_texts(source: Source) -> Examples:
    return read_examples(source, "text_classification")


def read_tagged(source: Source) -> Examples:
    return read_examples(source, "token_classification")


def read_plain_texts(source: Source) -> Examples:
    return read_examples(source, "language_modeling")


def read_questions(source: Source) -> Examples:
    return read_examples(source, "question_answering")


def read_translations(source: Source) -> Examples:
    return read_examples(source, "translation")
