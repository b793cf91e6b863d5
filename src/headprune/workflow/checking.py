"""`headprune check`: what a study's model and data look like to the workflow, and how long it will take."""

import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from transformers import PreTrainedModel

from headprune.artifacts.examples import Examples, with_blank_labels
from headprune.config.blocks import Precision
from headprune.config.study import Study
from headprune.data.labels import match_labels
from headprune.data.trees import read_trees
from headprune.engines.loading import GameMaker, game_of
from headprune.errors import InputError
from headprune.evaluation.diagnostics import coverage, unknown_text
from headprune.models.anatomy import layout_of
from headprune.models.corpus import Corpus
from headprune.models.devices import pick_dtype
from headprune.models.families import check_relevance_rules, layer_parts
from headprune.models.fetching import gather_model
from headprune.models.vetting import vet
from headprune.tasks.text_metrics import check_identifiable
from headprune.workflow.data_steps import (
    Sample,
    name_labels,
    read_train,
    sample_dev,
    sample_questions,
    sample_test,
    sample_text,
)
from headprune.workflow.forecast import Sizes, job_cost
from headprune.workflow.plan import Plan
from headprune.workflow.terminal import stray_notice


def check_study(plan: Plan, dry_run: list[str]) -> list[str]:
    """Prints the findings. Returns the problems of every language, so that one bad file does not hide the next.

    `dry_run` is the command with which Snakemake lists the study's pending jobs.
    """
    study, problems = plan.study, []
    training = {
        each: read_train(plan.sources["train", each], study.task, plan.tests_after_training(each))
        for each in study.training_languages
    }
    loaded, labels = _load(plan, training[study.source_language] if study.finetune else None)
    corpora: dict[tuple[str, str], Corpus] = {}

    def show(split: str, language: str, sample: Sample) -> None:
        corpus = Corpus(loaded.model, loaded.tokenizer, sample.used.items, study.encoding(language))
        corpora[split, language] = corpus
        _describe(f"{language} {split}", sample, corpus)

    for language, examples in training.items():
        show("train", language, Sample(match_labels(examples, labels) if labels else examples, len(examples.items)))
    for language in study.languages:
        try:
            dev, test = _samples(plan, language, labels)
            show("dev", language, dev)
            show("test", language, test)
            _check_questions(plan, language, dev.used)
        except InputError as error:
            problems.append(str(error))
    for language in study.unlabelled_languages:
        try:
            if source := plan.sources.get(("test", language)):
                show(
                    "test",
                    language,
                    sample_test(
                        source, study.task, labels, plan.shared_sources, study.test_size, None, study.seed, None
                    ),
                )
            else:
                print(f"\n{language}: has no test data of its own, so it is not tested.")
        except InputError as error:
            problems.append(str(error))
    for language in [each for purpose, each in plan.sources if purpose == "unlabelled"]:
        try:
            sample = sample_text(
                plan.sources["unlabelled", language], plan.held_out_sources(language), study.task, study.seed
            )
            print(f"\n{language} raw text: {sample.read} read, {len(sample.used.items)} used")
            print("".join(f"  Notice: {notice}\n" for notice in sample.used.notices), end="")
            blank = with_blank_labels(sample.used.items[:512], labels[0], study.task_row.per_token)
            corpora["unlabelled", language] = Corpus(loaded.model, loaded.tokenizer, blank, study.encoding(language))
        except InputError as error:
            problems.append(str(error))
    for language in study.roles.trees if study.roles else []:
        try:
            print(f"\n{language} trees: {len(read_trees(plan.sources['trees', language], sys.maxsize, 0).trees)} read")
        except InputError as error:
            problems.append(str(error))
    if not problems:
        _print_time(study, loaded.model, corpora, _pending_jobs(dry_run))
    return problems


def _load(plan: Plan, train: Examples | None) -> tuple[GameMaker, list[str]]:
    study = plan.study
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        given = plan.model
        gather_model(
            given["model"], study.revision, study.allow_pickle, given["labels"], folder, given.get("architecture")
        )
        labels = [] if study.generates else name_labels(folder, train, study.labels, study.metric == "entity_f1")
        loaded = GameMaker(
            folder,
            study.task,
            study.shapley.precision,
            study.compute,
            labels=labels if train else None,
            for_training=bool(train),
        )
    model = loaded.model
    if study.compact:
        layer_parts(model.config)
    if "lrp" in study.methods:
        check_relevance_rules(model.config.model_type)
    warnings = vet(model, loaded.tokenizer)
    layers, heads = layout_of(model).shape
    print(f"Model: {study.model} ({model.config.model_type}, {layers} layers of {heads} heads), on {model.device}")
    if labels:
        print(f"Labels: {', '.join(labels)}")
    for line in [*(f"Warning: {warning}" for warning in warnings), *stray_notice(plan)]:
        print(line)
    return loaded, labels


def _samples(plan: Plan, language: str, labels: list[str]) -> tuple[Sample, Sample]:
    study, shared_sources = plan.study, plan.shared_sources
    source = plan.sources["test", language]
    dev = sample_dev(
        plan.sources["dev", language], source, study.task, labels, shared_sources, study.dev_size, study.seed
    )
    return dev, sample_test(
        source, study.task, labels, shared_sources, study.test_size, plan.carved_size, study.seed, None
    )


def _check_questions(plan: Plan, language: str, scored: Examples) -> None:
    study = plan.study
    if not (study.lahis and study.lahis.uses_questions()):
        return
    if language in study.languages_for("off_target"):
        check_identifiable(language)
    sources = plan.sources["test_questions", language], plan.sources.get(("dev_questions", language))
    _, held_out = sample_questions(
        *sources, plan.shared_sources, scored, study.lahis.soft_mask_training.questions, study.seed
    )
    print(f"\n{language} test questions: {held_out.read} read, {len(held_out.used.items)} held out")


def _describe(title: str, sample: Sample, corpus: Corpus) -> None:
    seen, first = coverage(sample.used, corpus), sample.used.items[0]
    lost = f"{seen.truncated} texts truncated"
    if corpus.task.per_token:
        lost = f"{seen.labels} words scored, {seen.truncated} truncated, {seen.dropped} dropped"
        lost += f", {seen.bare} start with a bare marker"
    print(f"\n{title}: {sample.read} rows read, {seen.examples} used; {lost}")
    if not corpus.generates:
        counts = Counter(label for item in sample.used.items for label in item.labels)
        print(f"  Labels: {', '.join(f'{label} {count}' for label, count in counts.most_common())}")
    texts, labels = ([text[:60] for text in part[:6]] for part in (first.texts, first.labels))
    print(f"  {first.origin}: {texts} -> {labels}")
    for notice in seen.notices:
        print(f"  Notice: {notice}")
    for warning in unknown_text(title, seen):
        print(f"  Warning: {warning}")


def _pending_jobs(dry_run: list[str]) -> list[tuple[str, str | None]]:
    """Each job's rule, and its language if it has one."""
    done = subprocess.run(dry_run, capture_output=True, text=True, check=False)
    if done.returncode:
        raise InputError(f"Snakemake cannot plan this study:\n{done.stdout}{done.stderr}")
    jobs = []
    for rule, details in re.findall(r"^(?:local)?rule (\w+):\n((?: {4}.*\n)*)", done.stdout + done.stderr, re.M):
        language = re.search(r"wildcards:.*\blang=([^,\n]+)", details)
        jobs.append((rule, language[1] if language else None))
    return jobs


def _print_time(
    study: Study, model: PreTrainedModel, corpora: dict[tuple[str, str], Corpus], jobs: list[tuple[str, str | None]]
) -> None:
    if not jobs:
        print("\nEverything is up to date.")
        return
    sample = next(corpus for (split, _), corpus in corpora.items() if split in ("dev", "unlabelled"))

    def seconds_per_token(precision: Precision) -> float:
        dtype = model.dtype if study.generates else pick_dtype(precision, model.device)
        game = game_of(model, sample, dtype, study.compute.batch_tokens)
        batches = game.batches(np.arange(len(sample)))
        rows = batches[len(batches) // 2]
        for _ in ("warm-up", "timed"):
            started = time.perf_counter()
            game.play(rows, np.ones((1, len(rows), game.size)))
        return (time.perf_counter() - started) / sample.lengths[rows].sum()

    dev_rate, test_rate = seconds_per_token(study.shapley.precision), seconds_per_token(study.test_precision)
    train = corpora.get(("train", study.source_language), sample)
    minutes = 0.0
    for rule, language in jobs:
        own = {split: corpus for (split, each), corpus in corpora.items() if each == language}
        dev = own.get("dev") or own.get("unlabelled") or sample
        sizes = Sizes(
            heads=layout_of(model).size,
            dev_examples=len(dev),
            dev_seconds=dev.lengths.mean() * dev_rate,
            test_seconds=own["test"].lengths.sum() * test_rate if "test" in own else 0,
            train_seconds=train.lengths.mean() * dev_rate,
            has_text="unlabelled" in own,
        )
        minutes += job_cost(rule, study, sizes).seconds / 60
    print(f"\nEstimated time on this machine: about {max(1, round(minutes))} min, for the {len(jobs)} jobs to do.")
