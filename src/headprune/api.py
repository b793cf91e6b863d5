"""Scoring, fitting, choosing and evaluating without Snakemake."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from headprune.artifacts.examples import Example, Examples, with_blank_labels
from headprune.artifacts.masks import Mask, open_mask
from headprune.artifacts.outcomes import UNPRUNED, Condition
from headprune.artifacts.records import Agreement, DevAnswers
from headprune.artifacts.scores import HeadScores
from headprune.compact.model import CompactModel
from headprune.config.blocks import (
    Bootstrap,
    Compact,
    Encoding,
    LabelPiece,
    Precision,
    Selection,
    Shapley,
)
from headprune.config.data import Section, Source, Split
from headprune.config.loading import validated
from headprune.config.study import Study
from headprune.data.in_memory import Data, GivenData
from headprune.engines.loading import game_of
from headprune.engines.method_input import MethodInput
from headprune.engines.model_game import ModelGame
from headprune.errors import InputError, in_api_words, names_arguments, suggestion
from headprune.evaluation.choice import choose
from headprune.evaluation.compacting import Goal, compact_model
from headprune.evaluation.diagnostics import coverage, lost_text, unknown_text
from headprune.evaluation.served import served_answers, summary_for_card
from headprune.evaluation.significance import summarise
from headprune.evaluation.testing import evaluate_masks
from headprune.models.adapters import unwrapped
from headprune.models.anatomy import identity_of
from headprune.models.checkpoints import output_names
from headprune.models.corpus import Corpus
from headprune.models.devices import pick_dtype
from headprune.models.families import family_of
from headprune.models.masking import MaskLike, check_owner, checked_masks
from headprune.models.vetting import check_one_label, quantised_layers, vet
from headprune.report.maps import PlottableScores
from headprune.scoring.methods import METHODS, RANKINGS
from headprune.scoring.running import fit_mask, rank_heads
from headprune.scoring.selection import select
from headprune.tasks import LANGUAGE_MODELING, TASKS, TRANSLATION, task_of_class
from headprune.tasks.metrics import check_labels
from headprune.tasks.task import Task
from headprune.training.refits import as_it_is

log = logging.getLogger(__name__)
_ALPHA = Bootstrap().alpha
_MARGIN = Study.model_fields["margin"].default


@dataclass(frozen=True)
class Gain:
    """An option's effect on test data, in fractions of the metric, with a 95% paired bootstrap interval."""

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
    whole. `columns`, `file_format` and `label_map` are as in the config's `data`; without a map, a program's integer
    labels are the model's own ids. `language` picks rows of data that holds several, and is a translator's target.

    Dev examples that repeat the test data `held_out` are left out. Without it, `evaluate` leaves out the test examples
    that repeat what this pruner has learnt from.
    """

    @names_arguments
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
        file_format: Mapping[str, Any] | None = None,
        label_map: Mapping[Any, Any] | None = None,
        language: str = "",
        source_language: str = "en",
        prompt: str | None = None,
        held_out: "Data | None" = None,
    ) -> None:
        model = unwrapped(model)
        if hasattr(model.config, "headprune"):
            raise InputError("This model is already compact. Give the pruner the model that it was made from.")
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
        reading = {
            "split": "dev",
            "format": {"columns": columns or {}, **(file_format or {})},
            "label_map": label_map or {},
        }
        source = validated(Source, languages | reading)
        self._data = GivenData(task, source, [] if task.generates else output_names(model), seed, held_out)
        self._language = language
        # For each fitted option: its dev examples, and its answers to those that it has not seen.
        self._fitted: WeakKeyDictionary[Any, tuple[list[Example], dict[int, np.ndarray]]] = WeakKeyDictionary()
        self._agreement: WeakKeyDictionary[Any, Agreement | None] = WeakKeyDictionary()

    @names_arguments
    def score(self, dev: Data, method: str = "shapley", **options: Any) -> PlottableScores:
        """Score every head. `options` are the keys of the method's block of the config, or else of `shapley`."""
        known = [name for name in RANKINGS if METHODS[name].function]
        if method not in known:
            raise InputError(f"There is no method '{method}' for one language. Choose from: {', '.join(known)}.")
        if self._task.name not in METHODS[method].tasks:
            raise InputError(f"The method {method} has no rules for {self._task.kind}s. Choose another.")
        precision = options.pop("precision", "auto")
        block = METHODS[method].settings or Shapley
        settings = validated(block, self._task.shapley_settings(options) if block is Shapley else options)
        with self._game(dev, precision) as game:
            return PlottableScores(**vars(rank_heads(method, MethodInput(game, self._seed, settings))))

    @names_arguments
    def select(self, scores: HeadScores, dev: Data, *, precision: Precision = "auto", **options: Any) -> Mask:
        """Choose the heads to close. `options` are the keys of the config's `selection` block."""
        check_owner(self._model, {"The score table": scores.model})
        with self._game(dev, precision) as game:
            return select(scores, validated(Selection, options), lambda: game, self._metric)

    @names_arguments
    def fit(
        self,
        dev: "Data | None",
        option: str,
        *,
        on: MaskLike | None = None,
        precision: str = "auto",
        unlabelled: "Data | Sequence[str] | None" = None,
        **options: Any,
    ) -> Any:
        """Fit one of a classifier's options, and return its `Mask`, or for `compact` a `CompactModel`.

        `options` are the keys of its block of the config. The output bias or layer can be fitted `on` a mask of heads.
        A compact model can learn from `unlabelled` texts, and then needs no `dev`. Its `precision` is that of its file.
        """
        if option == "compact" and not self._task.generates:
            if on is not None:
                raise InputError("compact chooses its own heads, and cannot be fitted on a mask. Leave `on` out.")
            return self._fit_compact(dev, unlabelled, precision, options)
        if dev is None or unlabelled is not None:
            raise InputError(f"{option} is fitted on labelled examples alone. Give `dev`, and leave `unlabelled` out.")
        known = [name for name, row in METHODS.items() if row.gives == "mask" and not row.has_own_rule]
        known = [name for name in known if self._task.name in METHODS[name].tasks and not METHODS[name].builds_on]
        if option not in known:
            choices = suggestion(option, [*known, "compact"]) if known else "Only encoders have options."
            raise InputError(f"There is no option '{option}' for {self._task.name}. {choices}")
        settings = validated(METHODS[option].settings or Section, options)
        with self._game(dev, precision) as game:
            base = None if on is None else self._heads_only(on)
            if base and METHODS[option].settings:
                raise InputError(
                    f"{option} starts from the whole model, and cannot be fitted on a mask. Leave `on` out."
                )
            fitted = fit_mask(option, MethodInput(game, self._seed, settings, mask=base))
        self._fitted[fitted.mask] = game.corpus.examples, fitted.held_out
        return fitted.mask

    @names_arguments
    def choose(self, options: Sequence[Mask | CompactModel], dev: Data, *, margin: float = _MARGIN) -> Any:
        """The option to ship, by the workflow's rule. Where none helps, that is a mask that changes nothing.

        `options` are masks of heads, and what `fit` has made from this `dev`. A compact model may lose up to `margin`.
        """
        if self._task.generates:
            raise InputError("Only classifiers have options to choose among. Test a mask with `evaluate`.")
        named: dict[str, Mask | CompactModel] = {}
        answers: dict[str, dict[int, np.ndarray]] = {}
        with self._game(dev, "auto") as game:
            for place, option in enumerate([open_mask(game.identity), *options]):
                for name, candidate, found in self._candidates(option, game):
                    name = UNPRUNED.method if not place else f"{name}_{place}" if name in named else name
                    named[name], answers[name] = candidate, found
        budgets = {name: each.about["flops"] for name, each in named.items() if isinstance(each, CompactModel)}
        held_out = DevAnswers.of(game.corpus, answers)
        held_out.agreement = {name: agreement for name in budgets if (agreement := self._agreement.get(named[name]))}
        choice = choose([held_out], budgets, self._metric, margin, _ALPHA, self._seed)
        return named[choice.chosen]

    @names_arguments
    def evaluate(self, mask: MaskLike | CompactModel, test: Data, *, precision: Precision = "fp32") -> Gain:
        """Compare a compact model, or the model under a mask, with the model as it is."""
        small = mask if isinstance(mask, CompactModel) else None
        if small and output_names(small.model) != output_names(self._model):
            raise InputError(
                "This compact model has other labels than the pruner's. Use the model that it was made from."
            )
        found = mask if isinstance(mask, CompactModel) else replace(self._as_mask(mask), replicates=())
        condition = Condition("option", "", found.pruned)
        with self._game(test, precision, "test") as game:
            outcomes = evaluate_masks(game, "", {condition: found} if isinstance(found, Mask) else {})
        if small:
            outcomes.predicted[condition] = served_answers(small, game.corpus.examples)
        (row,) = summarise([outcomes], self._metric, Bootstrap(), self._seed).to_dict("records")
        if small:
            small.note(test=summary_for_card(row, _ALPHA))
        return Gain(**{field.name: row[field.name] for field in fields(Gain)})

    def _fit_compact(
        self, dev: "Data | None", unlabelled: Any, precision: str, options: dict[str, Any]
    ) -> CompactModel:
        model = self._model
        margin = options.pop("margin", _MARGIN)
        settings = validated(Compact, options | ({} if precision in ("auto", "bf16") else {"precision": precision}))
        labelled = None if dev is None else self._corpus(self._data.dev(dev), "dev")
        text, best = None, None
        if unlabelled is not None:
            texts = self._data.texts(unlabelled, labelled.examples if labelled else [])
            blank = with_blank_labels(texts.items, output_names(model)[0], self._task.per_token)
            text = self._corpus(Examples(blank, texts.notices), "unlabelled")
        if text and dev is not None:
            best = self.choose([self.fit(dev, name) for name in ("output_bias", "output_layer", "finetune")], dev)
        dtype = pick_dtype("bf16" if precision == "bf16" else "auto", model.device)
        with _frozen(model):
            small, found = compact_model(
                model, labelled, text, best, Goal(settings, self._metric, margin, self._seed), dtype
            )
        small.about.update({"language": self._language} if self._language else {})
        if labelled:
            self._fitted[small] = (
                labelled.examples,
                {row: np.array(ids) for row, ids in found.predicted["compact"].items()},
            )
            self._agreement[small] = found.agreement.get("compact")
        return small

    def _candidates(
        self, option: Mask | CompactModel, game: ModelGame
    ) -> Iterator[tuple[str, Mask | CompactModel, dict[int, np.ndarray]]]:
        """The option's method, itself and its dev answers. A refit brings the mask under it along."""
        examples, answers = self._fitted.get(option, (None, {}))
        if isinstance(option, CompactModel):
            name = "compact"
        elif option not in self._fitted and option.neurons is None and not (option.output or option.label_piece):
            # Heads were selected on all the dev examples, as Shapley's are.
            yield "shapley", option, as_it_is(MethodInput(game, self._seed, mask=self._heads_only(option))).held_out
            return
        elif option.output and (option.gates != 1).any():
            yield from self._candidates(Mask(option.gates, option.model), game)
            name = "shapley_output_bias"
        else:
            name = option.about.get("method", "")
        if examples != game.corpus.examples:
            raise InputError(
                "An option was not fitted by this pruner on this `dev`, so it cannot be judged. Fit it again."
            )
        yield name, option, answers

    def _as_mask(self, mask: MaskLike) -> Mask:
        (found,) = checked_masks(self._model, [mask])
        if isinstance(found, Mask):
            return found
        return Mask(found.detach().float().cpu().numpy(), identity_of(self._model))

    def _heads_only(self, mask: MaskLike) -> Mask:
        found = self._as_mask(mask)
        if found.neurons is not None or found.output or found.label_piece or found.weights:
            raise InputError("`on` takes a mask that gates only heads, such as Shapley's.")
        return found

    def _corpus(self, examples: Examples, split: Split) -> Corpus:
        corpus = Corpus(self._model, self._tokenizer, examples.items, self._encoding)
        seen = coverage(examples, corpus)
        for notice in [*examples.notices, *unknown_text(split, seen), *lost_text(split, seen, self._task.per_token)]:
            log.warning("Notice: %s", in_api_words(notice))
        return corpus

    @contextmanager
    def _game(self, data: Data, precision: Any, split: Split = "dev") -> Iterator[ModelGame]:
        dtype = pick_dtype(validated(Shapley, {"precision": precision}).precision, self._model.device)
        if quantised_layers(self._model):
            dtype = torch.float32  # they take no other input
        corpus = self._corpus(self._data.dev(data) if split == "dev" else self._data.test(data), split)
        with _frozen(self._model):
            yield game_of(self._model, corpus, dtype)


@contextmanager
def _frozen(model: PreTrainedModel) -> Iterator[None]:
    """Inside the block the model has no dropout and its weights take no gradients."""
    training = [(module, module.training) for module in model.modules()]
    learning = [(weight, weight.requires_grad) for weight in model.parameters()]
    model.eval().requires_grad_(False)
    try:
        yield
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
