"""From a source to the examples that a study uses."""

import logging
from collections.abc import Sequence

from headprune.artifacts.examples import Examples
from headprune.config.data import GENERATIVE_TASKS, Source, TaskName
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
    return examples if task in GENERATIVE_TASKS else match_labels(examples, labels)


def dev_examples(examples: Examples, size: int, carved: bool, seed: int) -> Examples:
    return announced(carve(examples, size, seed)[0] if carved else dev_subset(examples, size, seed))


def held_out_examples(
    examples: Examples, size: int | None, carved_size: int | None, seed: int, seen: Sequence[Examples] = ()
) -> Examples:
    rest = carve(examples, carved_size, seed)[1] if carved_size else examples
    return announced(capped(without_seen(rest, seen) if seen else rest, size, seed))


def without_seen(examples: Examples, seen: Sequence[Examples]) -> Examples:
    """Translation test data without the pairs of which either sentence is in the training or dev data."""
    known = {text for part in seen for item in part.items for text in (*item.texts, *item.labels)}
    kept = [item for item in examples.items if known.isdisjoint((*item.texts, *item.labels))]
    if len(kept) < 2:
        raise InputError(
            f"{examples.items[0].origin}: the test sentences are in the training or dev data. Give others."
        )
    left_out = len(examples.items) - len(kept)
    notice = f"Left out {left_out} test pairs that share a sentence with the training or dev data."
    return Examples(kept, examples.notices + [notice] * bool(left_out))


def announced(examples: Examples) -> Examples:
    for notice in examples.notices:
        log.info("Notice: %s", notice)
    return examples


def split_questions(
    dev: Examples | None, test: Examples, scored: Examples, training_size: int, seed: int
) -> tuple[Examples, Examples]:
    """Training and held-out questions. No held-out one is on a paragraph that was trained on or used to score heads."""
    training, rest = (dev_subset(dev, training_size, seed), test) if dev else carve(test, training_size, seed)
    used = {item.texts[0] for item in (*training.items, *scored.items)}
    # Shuffled, so that an experiment can take the first few.
    held_out = [item for item in dev_subset(rest, len(rest.items), seed + 1).items if item.texts[0] not in used]
    if len(held_out) < 2:
        raise InputError(
            f"{test.items[0].origin}: no questions are left to test on. "
            "Lower dev_size or lahis.soft_mask_training.questions."
        )
    return training, Examples(held_out, rest.notices)
