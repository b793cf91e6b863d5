"""Scoring, selecting and evaluating without Snakemake."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

import numpy as np
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from headprune.artifacts.examples import Example, Examples
from headprune.artifacts.files import StrPath
from headprune.artifacts.ledger import Ledger
from headprune.artifacts.masks import Mask
from headprune.artifacts.outcomes import Run
from headprune.artifacts.scores import HeadScores
from headprune.config.data import Source, TaskName
from headprune.config.loading import validated
from headprune.config.study import (
    Bootstrap,
    Encoding,
    LabelPiece,
    MethodName,
    MetricName,
    Precision,
    Selection,
    Shapley,
)
from headprune.data.labels import match_labels
from headprune.data.reading import read_examples
from headprune.errors import InputError, suggestion
from headprune.evaluation import evaluate
from headprune.games.model_game import ModelGame
from headprune.metrics import METRICS, check_labels
from headprune.models.checkpoints import output_names
from headprune.models.corpus import Corpus
from headprune.models.devices import pick_dtype
from headprune.models.families import family_of
from headprune.models.masking import MaskLike, check_owner, gates_for
from headprune.scoring.chance import random_scores
from headprune.scoring.gradient import gradient_scores
from headprune.scoring.shapley import shapley_scores
from headprune.selection import select
from headprune.statistics import summarise
from headprune.tasks import TASKS, task_of_class

Data: TypeAlias = StrPath | Sequence[Example]


@dataclass(frozen=True)
class Gain:
    """A mask's effect on test data, in fractions of the metric, with a 95% paired bootstrap interval."""

    pruned: int
    baseline: float
    score: float
    delta: float
    ci_low: float
    ci_high: float
    p_value: float


class Pruner:
    """A fine-tuned model and its tokenizer. It runs on the model's device and never changes the model.

    Data is a file's path or a list of examples, and is used whole.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        *,
        metric: MetricName = "accuracy",
        label_piece: LabelPiece = "first",
        max_length: int | None = None,
        seed: int = 0,
    ) -> None:
        family_of(model.config.model_type)
        if metric not in METRICS:
            raise InputError(f"There is no metric '{metric}'. {suggestion(metric, METRICS)}")
        check_labels(metric, output_names(model))
        self._model, self._tokenizer, self._metric, self._seed = model, tokenizer, metric, seed
        options = {"max_length": max_length, "label_piece": label_piece, "balanced": metric == "macro_f1"}
        self._encoding = validated(Encoding, {"task": _task_of(model), **options})

    def score(self, dev: Data, method: MethodName = "shapley", **options: Any) -> HeadScores:
        """Score every head. `options` are the keys of the config's `shapley` block."""
        shapley = validated(Shapley, options)
        with self._game(dev, shapley.precision) as game:
            if method == "shapley":
                return shapley_scores(game, shapley, self._seed, Ledger())
            if method == "gradient":
                return gradient_scores(game)
            if method == "random":
                return random_scores(game.identity, self._seed, draws=1)
        raise InputError(f"There is no method '{method}'. Choose from: shapley, gradient, random.")

    def select(self, scores: HeadScores, dev: Data, *, precision: Precision = "auto", **options: Any) -> Mask:
        """Choose the heads to close. `options` are the keys of the config's `selection` block."""
        check_owner(self._model, {"The score table": scores.model})
        with self._game(dev, precision) as game:
            return select(scores, validated(Selection, options), lambda masks: game.score(masks, self._metric))

    def evaluate(self, mask: MaskLike, test: Data, *, precision: Precision = "fp32") -> Gain:
        """Compare the model under a mask with the unpruned model."""
        gates = gates_for(self._model, [mask])[0].detach().float().cpu().numpy()
        with self._game(test, precision) as game:
            outcomes = evaluate(game, "", {Run("mask", "", int(np.sum(gates == 0))): gates})
        (row,) = summarise([outcomes], self._metric, Bootstrap(), self._seed).to_dict("records")
        return Gain(**{field.name: row[field.name] for field in fields(Gain)})

    @contextmanager
    def _game(self, data: Data, precision: Precision) -> Iterator[ModelGame]:
        model = self._model
        examples = match_labels(self._read(data), output_names(model))
        corpus = Corpus(model, self._tokenizer, examples.items, self._encoding)
        training = [(module, module.training) for module in model.modules()]
        learning = [(weight, weight.requires_grad) for weight in model.parameters()]
        model.eval().requires_grad_(False)
        try:
            yield ModelGame(model, corpus, pick_dtype(precision, model.device))
        finally:
            for module, mode in training:
                module.training = mode
            for weight, flag in learning:
                weight.requires_grad_(flag)

    def _read(self, data: Data) -> Examples:
        task = self._encoding.task
        if isinstance(data, (str, os.PathLike)):
            return read_examples(Source(language="", split="dev", files=[os.fspath(data)]), task)
        if not data:
            raise InputError("The list of examples is empty.")
        items = []
        for index, example in enumerate(data):
            texts, labels, origin = example.texts, example.labels, example.origin or f"example {index}"
            fits = 0 < len(texts) == len(labels) if TASKS[task].per_token else len(texts) in (1, 2) and len(labels) == 1
            if isinstance(texts, str) or isinstance(labels, str) or not fits:
                raise InputError(
                    f"{origin}: give a tuple of words with a tag each, or of one or two texts with one label."
                )
            items.append(Example(tuple(texts), tuple(map(str, labels)), origin))
        return Examples(items)


def _task_of(model: PreTrainedModel) -> TaskName:
    if name := task_of_class(type(model).__name__):
        return name
    classes = " or ".join(task.auto_class for task in TASKS.values())
    raise InputError(f"{type(model).__name__} has no task head to score. Load the model with {classes}.")
