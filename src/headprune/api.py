"""Scoring, selecting and evaluating without Snakemake."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from headprune.artifacts.examples import Example, Examples
from headprune.artifacts.masks import Mask
from headprune.artifacts.outcomes import Condition
from headprune.artifacts.scores import HeadScores
from headprune.config.data import Section, Source, Split
from headprune.config.options import (
    Bootstrap,
    Encoding,
    LabelPiece,
    Precision,
    Selection,
    Shapley,
)
from headprune.data.labels import match_labels
from headprune.data.repeats import repeated_rows, without_rows
from headprune.data.subsets import dev_subset
from headprune.errors import InputError, suggestion
from headprune.evaluation.diagnostics import coverage, lost_text, unknown_text
from headprune.evaluation.significance import summarise
from headprune.evaluation.testing import evaluate_masks
from headprune.games.loading import game_of
from headprune.games.method_input import MethodInput
from headprune.games.model_game import ModelGame
from headprune.given_data import Data, read_given
from headprune.methods.running import fit_mask, rank_heads
from headprune.methods.table import METHODS, RANKINGS
from headprune.metrics.table import check_labels
from headprune.models.adapters import unwrapped
from headprune.models.anatomy import identity_of
from headprune.models.checkpoints import output_names
from headprune.models.corpus import Corpus
from headprune.models.devices import pick_dtype
from headprune.models.families import family_of
from headprune.models.masking import MaskLike, check_owner, checked_masks
from headprune.models.vetting import check_one_label, vet
from headprune.selection.rules import select
from headprune.study.loading import validated
from headprune.tasks import LANGUAGE_MODELING, TASKS, TRANSLATION, task_of_class
from headprune.tasks.task import Task

log = logging.getLogger(__name__)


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
    """A fine-tuned classifier, a language model or a translator, and its tokenizer. The model may be a `PeftModel`, and
    is never moved or changed.

    Data is a `datasets.Dataset`, a DataFrame, a file's path, or a list of dicts, of paths or of `Example`s. It is used
    whole. `columns` and `label_map` are as in the config's `data`. `language` picks rows where there is a language
    column, and is a translator's target.

    Dev examples that repeat the test data `held_out` are left out. Without it, `evaluate` leaves out the test examples
    that repeat what this pruner has learnt from.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        *,
        metric: str | None = None,
        label_piece: LabelPiece = "first",
        max_length: int | None = None,
        seed: int = 0,
        columns: Mapping[str, str | int] | None = None,
        label_map: Mapping[Any, Any] | None = None,
        language: str = "",
        source_language: str = "en",
        prompt: str | None = None,
        held_out: "Data | None" = None,
    ) -> None:
        model = unwrapped(model)
        task = self._task = _task_of(model)
        metric = metric or task.metrics[0]
        if metric not in task.metrics:
            raise InputError(f"There is no metric '{metric}' for {task.name}. {suggestion(metric, task.metrics)}")
        if task.translates and not language:
            raise InputError("A translator needs its target: pass language=, and source_language= unless that is 'en'.")
        if prompt is not None and not (task.translates and "{text}" in prompt):
            raise InputError("`prompt` is for translators, and needs {text} where the sentence belongs.")
        check_one_label(model.config, task.name)
        check_labels(metric, output_names(model))
        for warning in vet(model, tokenizer):
            log.warning("Warning: %s", warning)
        self._model, self._tokenizer, self._metric, self._seed = model, tokenizer, metric, seed
        languages = {"language": language, "source_language": source_language}
        options: dict[str, Any] = {
            "max_length": max_length,
            "label_piece": label_piece,
            "balanced": metric == "macro_f1",
        }
        options |= {**languages, "prompt": prompt} if task.translates else {}
        self._encoding = validated(Encoding, {"task": task.name, **options})
        reading = {"split": "dev", "format": {"columns": columns or {}}, "label_map": label_map or {}}
        self._source = validated(Source, languages | reading)
        self._held_out = None if held_out is None else self._read(held_out, "test")
        self._learnt_from: set[Example] = set()

    def score(self, dev: Data, method: str = "shapley", **options: Any) -> HeadScores:
        """Score every head. `options` are the keys of the method's block of the config, or else of `shapley`."""
        known = [name for name in RANKINGS if METHODS[name].function]
        if method not in known:
            raise InputError(f"There is no method '{method}' for one language. Choose from: {', '.join(known)}.")
        if self._task.name not in METHODS[method].tasks:
            raise InputError(f"The method {method} has no rules for {self._task.kind}s. Choose another.")
        precision = validated(Shapley, {"precision": options.pop("precision", "auto")}).precision
        block = METHODS[method].options or Shapley
        settings = validated(block, self._task.shapley_options(options) if block is Shapley else options)
        with self._game(dev, precision) as game:
            return rank_heads(method, MethodInput(game, self._seed, settings))

    def select(self, scores: HeadScores, dev: Data, *, precision: Precision = "auto", **options: Any) -> Mask:
        """Choose the heads to close. `options` are the keys of the config's `selection` block."""
        check_owner(self._model, {"The score table": scores.model})
        with self._game(dev, precision) as game:
            return select(scores, validated(Selection, options), lambda: game, self._metric)

    def fit(
        self, dev: Data, option: str, *, on: MaskLike | None = None, precision: Precision = "auto", **options: Any
    ) -> Mask:
        """Fit one of an encoder's options, such as `output_layer` or `compact`, while its weights stay fixed.

        `options` are the keys of its block of the config. The output bias or layer can be fitted `on` a mask of heads.
        """
        known = [name for name, row in METHODS.items() if row.gives == "mask" and not row.has_own_rule]
        known = [name for name in known if self._task.name in METHODS[name].tasks and not METHODS[name].builds_on]
        if option not in known:
            choices = suggestion(option, known) if known else "Only encoders have options."
            raise InputError(f"There is no option '{option}' for {self._task.name}. {choices}")
        settings = validated(METHODS[option].options or Section, options)
        with self._game(dev, precision) as game:
            base = None if on is None else self._heads_only(on)
            if base and METHODS[option].options:
                raise InputError(f"{option} trains its own gates, and cannot be fitted on a mask. Leave `on` out.")
            return fit_mask(option, MethodInput(game, self._seed, settings, mask=base)).mask

    def evaluate(self, mask: MaskLike, test: Data, *, precision: Precision = "fp32") -> Gain:
        """Compare the model under a mask with the unpruned model."""
        found = self._as_mask(mask)
        with self._game(test, precision, "test") as game:
            outcomes = evaluate_masks(game, "", {Condition("mask", "", found.pruned): replace(found, replicates=())})
        (row,) = summarise([outcomes], self._metric, Bootstrap(), self._seed).to_dict("records")
        return Gain(**{field.name: row[field.name] for field in fields(Gain)})

    def _as_mask(self, mask: MaskLike) -> Mask:
        (found,) = checked_masks(self._model, [mask])
        if isinstance(found, Mask):
            return found
        return Mask(found.detach().float().cpu().numpy(), identity_of(self._model))

    def _heads_only(self, mask: MaskLike) -> Mask:
        found = self._as_mask(mask)
        if found.neurons is not None or found.output or found.label_piece:
            raise InputError("`on` takes a mask that gates only heads, such as Shapley's.")
        return found

    def _read(self, data: Data, split: Split) -> Examples:
        examples = read_given(data, self._task, self._source.model_copy(update={"split": split}))
        return examples if self._task.generates else match_labels(examples, output_names(self._model))

    def _dev_examples(self, data: Data) -> Examples:
        """In the order in which the workflow would take them."""
        examples = self._read(data, "dev")
        size = len(examples.items)
        examples = dev_subset(examples, size, self._seed, test=self._held_out, translates=self._task.translates)
        self._learnt_from.update(examples.items)
        return Examples(examples.items, [notice for notice in examples.notices if "dev_size" not in notice])

    def _test_examples(self, data: Data) -> Examples:
        examples = self._read(data, "test")
        rows = repeated_rows(examples.items, self._learnt_from, "either_side" if self._task.translates else "text")
        if len(rows) > len(examples.items) - 2:
            return Examples(examples.items, [*examples.notices, *(["This is a score on dev data."] if rows else [])])
        return without_rows(examples, rows, "test examples repeat the dev data (held_out= keeps them out of it)")

    @contextmanager
    def _game(self, data: Data, precision: Precision, split: Split = "dev") -> Iterator[ModelGame]:
        model = self._model
        examples = self._dev_examples(data) if split == "dev" else self._test_examples(data)
        corpus = Corpus(model, self._tokenizer, examples.items, self._encoding)
        seen = coverage(examples, corpus)
        for notice in [*examples.notices, *unknown_text(split, seen), *lost_text(split, seen, self._task.per_token)]:
            log.warning("Notice: %s", notice)
        training = [(module, module.training) for module in model.modules()]
        learning = [(weight, weight.requires_grad) for weight in model.parameters()]
        model.eval().requires_grad_(False)
        try:
            yield game_of(model, corpus, pick_dtype(precision, model.device))
        finally:
            for module, mode in training:
                module.training = mode
            for weight, flag in learning:
                weight.requires_grad_(flag)


def _task_of(model: PreTrainedModel) -> Task:
    kind = family_of(model.config.model_type).kind
    writing = {"decoder": LANGUAGE_MODELING, "encoder-decoder": TRANSLATION}.get(kind)
    task = writing if writing and model.can_generate() else task_of_class(type(model).__name__)
    if task and task.suits(kind):
        return task
    classes = " or ".join(dict.fromkeys(task.auto_class for task in TASKS.values() if task.suits(kind)))
    raise InputError(f"{type(model).__name__} has no task head that headprune scores. Load the model with {classes}.")
