"""`headprune check`: what a study's model and data look like to the workflow, and how long it will take."""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from transformers import PreTrainedModel

from headprune.artifacts.examples import Examples
from headprune.config.options import Precision
from headprune.config.study import Study
from headprune.data.labels import match_labels
from headprune.data.reading import read_examples
from headprune.data.splits import dev_examples, held_out_examples, read_language, study_labels
from headprune.data.trees import read_trees
from headprune.diagnostics import coverage, shared_examples
from headprune.errors import InputError
from headprune.forecast import forecast_seconds
from headprune.games.loading import GameMaker, game_of
from headprune.metrics import check_labels
from headprune.models.anatomy import layout_of
from headprune.models.corpus import Corpus
from headprune.models.devices import pick_dtype
from headprune.models.fetching import gather_model, label_names_of
from headprune.text_metrics import check_identifiable
from headprune.workflow.plan import Plan


def check_study(plan: Plan) -> list[str]:
    """Print the findings. Returns the problems of every language, so that one bad file does not hide the next."""
    study, problems = plan.study, []
    training = {each: read_examples(plan.sources["train", each], study.task) for each in study.training_languages}
    train = training[study.source_language] if study.finetune else None
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        gather_model(plan.model["model"], study.revision, study.allow_pickle, plan.model["labels"], folder)
        labels = [] if study.generates else study_labels(label_names_of(folder), train, study.labels)
        check_labels(study.metric, labels)
        loaded = GameMaker(
            folder, study.task, study.shapley.precision, study.compute, labels=labels, for_training=bool(train)
        )
    model, tokenizer = loaded.model, loaded.tokenizer
    layers, heads = layout_of(model).shape
    print(f"Model: {study.model} ({model.config.model_type}, {layers} layers of {heads} heads), on {model.device}")
    if labels:
        print(f"Labels: {', '.join(labels)}")
    corpora: dict[tuple[str, str], Corpus] = {}

    def show(split: str, language: str, used: Examples, rows: int) -> None:
        corpus = corpora[split, language] = Corpus(model, tokenizer, used.items, study.encoding(language))
        _describe(f"{language} {split}", used, rows, corpus)

    for language, examples in training.items():
        show("train", language, match_labels(examples, labels) if labels else examples, len(examples.items))
    for language in study.languages:
        try:
            if language in study.languages_for("off_target"):
                check_identifiable(language)
            all_dev, all_test = (
                read_language(plan.sources[split, language], study.task, labels, plan.twins)
                for split in ("dev", "test")
            )
            dev = dev_examples(all_dev, study.dev_size, study.data.dev_from_test, study.seed)
            seen = [dev if split == "dev" else training[language] for split in plan.seen_splits]
            test = held_out_examples(all_test, study.test_size, plan.carved_size, study.seed, seen)
        except InputError as error:
            problems.append(str(error))
            continue
        show("dev", language, dev, len(all_dev.items))
        show("test", language, test, len(all_test.items))
        for warning in shared_examples(dev, test):
            print(f"  Warning: {warning}")
    problems += _check_other_sources(plan)
    if not problems:
        _print_time(study, model, corpora)
    return problems


def _check_other_sources(plan: Plan) -> list[str]:
    problems = []
    for (purpose, language), source in plan.sources.items():
        try:
            if purpose == "trees":
                print(f"\n{language} trees: {len(read_trees(source, sys.maxsize, 0).trees)} read")
            elif purpose.endswith("questions"):
                count = len(read_examples(source, "question_answering").items)
                print(f"\n{language} {purpose.replace('_', ' ')}: {count} read")
        except InputError as error:
            problems.append(str(error))
    return problems


def _describe(title: str, examples: Examples, rows: int, corpus: Corpus) -> None:
    seen, first = coverage(examples, corpus), examples.items[0]
    counts = Counter(label for item in examples.items for label in item.labels)
    lost = f"{seen.truncated} texts truncated"
    if corpus.task.per_token:
        lost = f"{seen.labels} words scored, {seen.truncated} truncated, {seen.dropped} dropped"
        lost += f", {seen.bare} start with a bare marker"
    print(f"\n{title}: {rows} rows read, {seen.examples} used; {lost}")
    if not corpus.generates:
        print(f"  Labels: {', '.join(f'{label} {count}' for label, count in counts.most_common())}")
    print(
        f"  {first.origin}: {[text[:60] for text in first.texts[:6]]} -> {[label[:60] for label in first.labels[:6]]}"
    )
    for notice in seen.notices:
        print(f"  Notice: {notice}")


def _print_time(study: Study, model: PreTrainedModel, corpora: dict[tuple[str, str], Corpus]) -> None:
    sample = corpora["dev", study.languages[0]]

    def seconds_per_piece(precision: Precision) -> float:
        dtype = model.dtype if study.generates else pick_dtype(precision, model.device)
        game = game_of(model, sample, dtype, study.compute.batch_tokens)
        batches = game.batches(np.arange(len(sample)))
        rows = batches[len(batches) // 2]
        for _ in ("warm-up", "timed"):
            started = time.perf_counter()
            game.play(rows, np.ones((1, len(rows), game.size)))
        return (time.perf_counter() - started) / sample.lengths[rows].sum()

    rates = seconds_per_piece(study.shapley.precision), seconds_per_piece(study.test_precision)
    minutes = forecast_seconds(study, layout_of(model).size, corpora, *rates) / 60
    print(f"\nEstimated time on this machine: about {max(1, round(minutes))} min, without optional analyses.")
