"""From a source to the examples that a study uses."""

import logging

from headprune.artifacts.examples import Examples
from headprune.config.data import Source, TaskName
from headprune.data.labels import label_names, match_labels
from headprune.data.reading import read_examples
from headprune.data.subsets import capped, carve, dev_subset
from headprune.errors import InputError

log = logging.getLogger(__name__)


def study_labels(checkpoint: list[str], train: Examples | None, given: list[str] | None) -> list[str]:
    """The model's outputs. Fine-tuning keeps a checkpoint's own order where its labels are the data's."""
    if train is None:
        return given or checkpoint
    if given:
        match_labels(train, given)
        return given
    found = label_names(train)
    if len(found) < 2:
        raise InputError(f"{train.items[0].origin}: every training label is '{found[0]}'. Check data.format.columns.")
    return checkpoint if set(found) == set(checkpoint) else found


def read_language(source: Source, task: TaskName, labels: list[str], twins: dict[str, str]) -> Examples:
    """`twins` names, for a `split/language`, another language that is read from the same place."""
    examples = read_examples(source, task)
    twin = twins.get(f"{source.split}/{source.language}")
    if twin and read_examples(source.model_copy(update={"language": twin}), task).items == examples.items:
        raise InputError(
            f"{source.hub or source.files[0]} gives '{source.language}' and '{twin}' the same {source.split} examples. "
            "Put {lang} in the path or in data.subset, or name the language column in data.format.columns.language."
        )
    return match_labels(examples, labels)


def dev_examples(examples: Examples, size: int, carved: bool, seed: int) -> Examples:
    return announced(carve(examples, size, seed)[0] if carved else dev_subset(examples, size, seed))


def held_out_examples(examples: Examples, size: int | None, carved_size: int | None, seed: int) -> Examples:
    return announced(capped(carve(examples, carved_size, seed)[1] if carved_size else examples, size, seed))


def announced(examples: Examples) -> Examples:
    for notice in examples.notices:
        log.info("Notice: %s", notice)
    return examples
