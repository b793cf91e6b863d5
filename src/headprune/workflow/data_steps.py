"""From sources to the examples that a study uses. The data rules and `headprune check` both take these steps."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from headprune.artifacts.examples import Example, Examples
from headprune.config.data import Source
from headprune.data.labels import label_names, match_labels
from headprune.data.repeats import Match, repeated_rows, without_rows
from headprune.data.subsets import capped, carve, dev_subset, split_questions
from headprune.data.unlabelled import read_unlabelled, usable_texts
from headprune.errors import InputError, NotFoundError
from headprune.models.fetching import label_names_of
from headprune.tasks import QUESTION_ANSWERING, TASKS
from headprune.tasks.metrics import check_labels

# For each `split/language` that shares its source with another language, one such language.
SharedSources = dict[str, str]

log = logging.getLogger(__name__)


class Sample(NamedTuple):
    used: Examples
    read: int
    """How many examples the source holds."""


def read_train(source: Source, task: str, tests: Sequence[Source]) -> Examples:
    """The training examples, without those that repeat an example of one of the `tests`."""
    examples = TASKS[task].read(source)
    held_out: list[Example] = []
    for test in tests:
        # That language's own job reports a faulty file, without stopping the others.
        with suppress(InputError):
            held_out += TASKS[task].read(test).items
    rows = repeated_rows(examples.items, held_out, _match(task))
    return without_rows(examples, rows, "training examples repeat the test data")


def _match(task: str) -> Match:
    return "either_side" if TASKS[task].translates else "text"


def name_labels(model: Path, train: Examples | None, given: list[str] | None, entities: bool) -> list[str]:
    """The model's outputs: the config's, or else the training data's, or else the checkpoint's."""
    names = given or label_names_of(model)
    if train and given:
        match_labels(train, given)
    elif train:
        found = label_names(train)
        if len(found) < 2:
            raise InputError(
                f"{train.items[0].origin}: every training label is '{found[0]}'. Check data.format.columns."
            )
        # Fine-tuning keeps a checkpoint's own order where its labels are the data's.
        names = names if set(found) == set(names) else found
    if entities:
        check_labels("entity_f1", names)
    return names


def sample_dev(
    source: Source, test: Source, task: str, labels: list[str], shared_sources: SharedSources, size: int, seed: int
) -> Sample:
    """The examples that heads are scored on, none of which repeats the `test` data that they will be judged by."""
    examples = _read_language(source, task, labels, shared_sources)
    row = TASKS[task]
    if source.split == "test":
        used = carve(examples, size, seed, every_label=not row.generates)[0]
    else:
        held_out = None
        # A Hub data set may lack the split, which only the test itself needs.
        with suppress(NotFoundError):
            held_out = row.read(test)
        used = dev_subset(examples, size, seed, test=held_out, translates=row.translates, every_label=not row.generates)
    return Sample(used, len(examples.items))


def sample_test(
    source: Source,
    task: str,
    labels: list[str],
    shared_sources: SharedSources,
    size: int | None,
    carved_size: int | None,
    seed: int,
    train: Examples | None,
) -> Sample:
    """The examples that masks are tested on: none that was carved out for scoring, or that the model was trained on.

    Training leaves out what the tests hold at that time, so `train` only matters to test data that came later.
    """
    examples = _read_language(source, task, labels, shared_sources)
    rest = carve(examples, carved_size, seed, not TASKS[task].generates)[1] if carved_size else examples
    rows = repeated_rows(rest.items, train.items if train else [], _match(task))
    reason = "test examples repeat what the model was trained on (--forcerun read_train trains it without them)"
    return Sample(capped(without_rows(rest, rows, reason), size, seed), len(examples.items))


def sample_text(source: Source, held_out: Sequence[Source], task: str, seed: int) -> Sample:
    """A language's raw text, without what repeats its dev or test data."""
    texts = read_unlabelled(source, TASKS[task].per_token, seed)
    labelled: list[Example] = []
    for each in held_out:
        with suppress(NotFoundError):
            labelled += TASKS[task].read(each).items
    return Sample(usable_texts(texts, labelled, seed), len(texts.items))


def sample_questions(
    source: Source, dev_source: Source | None, shared_sources: SharedSources, scored: Examples, size: int, seed: int
) -> tuple[Examples, Sample]:
    """`size` training questions, and the held-out ones, for the language-head experiments."""
    task = QUESTION_ANSWERING.name
    dev = _read_language(dev_source, task, [], shared_sources) if dev_source else None
    questions = _read_language(source, task, [], shared_sources)
    training, held_out = split_questions(dev, questions, scored, size, seed)
    return training, Sample(held_out, len(questions.items))


def _read_language(source: Source, task: str, labels: list[str], shared_sources: SharedSources) -> Examples:
    read = TASKS[task].read
    examples, other = read(source), shared_sources.get(f"{source.split}/{source.language}")
    if other and read(source.model_copy(update={"language": other})).items == examples.items:
        raise InputError(
            f"{source.hub or source.files[0]} gives '{source.language}' and '{other}' the same {source.split} "
            "examples. Put {lang} in the path or in data.subset, or name the language column in "
            "data.format.columns.language."
        )
    return examples if TASKS[task].generates else match_labels(examples, labels)


def announced(examples: Examples, source: Source) -> Examples:
    """Shows what was skipped or assumed on the way."""
    for notice in examples.notices:
        log.warning("Notice (%s): %s", source.language, notice)
    return examples
