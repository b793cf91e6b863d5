"""Makes a language's compact model from whatever it has, and settles its size and precision on held-out data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from transformers import PreTrainedModel

from headprune.artifacts.examples import Example
from headprune.artifacts.masks import Mask
from headprune.artifacts.records import DevAnswers
from headprune.compact.model import CompactModel
from headprune.compact.recipe import names_above_words, shrinking_models
from headprune.compact.tokenizer import needed_tokens
from headprune.config.blocks import Compact
from headprune.data.subsets import hold_out
from headprune.engines.fidelity import check_plain
from headprune.errors import InputError
from headprune.evaluation.choice import agreement_of, highest_loss
from headprune.evaluation.served import held_out_texts, served_answers
from headprune.models.batching import token_budget
from headprune.models.corpus import Corpus, Positions
from headprune.models.masking import fold_mask
from headprune.tasks.metrics import METRICS, NO_ANSWER
from headprune.tasks.task import Encoded
from headprune.training.dev_finetuning import trainable_copy
from headprune.training.rare_labels import made_up_examples, with_made_up, with_variations

_MOST_LOST_TO_INT8 = 0.01
# A label that the search for made-up inputs reaches this often is one that the model can give.
_REACHABLE = 3
# A label counts as missing unless it is given with this probability, and this often for each text.
_CONFIDENT = 0.8
_RARE_SHARE = 0.004
# With a larger share of those labels missing from the text, its domain is another.
_MOST_LABELS_MISSING = 0.4


@dataclass(frozen=True)
class Goal:
    """What a compact model is to be, and what it is judged by."""

    settings: Compact
    metric: str
    margin: float
    seed: int


def compact_model(
    model: PreTrainedModel,
    dev: Corpus | None,
    text: Corpus | None,
    best: Mask | None,
    goal: Goal,
    dtype: torch.dtype,
    state: Path | None = None,
) -> tuple[CompactModel, DevAnswers]:
    """The compact model, and what its served file does on held-out data, under the name `compact`.

    `text` has blank labels. On it the student imitates `model` under the mask `best`. `model` stays as it is.
    """
    settings, corpus = goal.settings, dev or text
    if corpus is None:
        raise InputError("A compact model needs labelled examples or raw text. Give dev data, unlabelled or both.")
    if len(settings.flops or ()) > 1:
        raise InputError("flops: one fit takes one budget. Fit once for each.")
    check_plain(model)
    teacher = model
    if best and text:
        teacher = trainable_copy(model, names_above_words(model)).requires_grad_(False)
        fold_mask(teacher, best)
    judge = _Judge(teacher, dev, text, goal)
    examples = [*(dev.examples if dev else ()), *(text.examples[len(judge.texts) :] if text else ())]
    texts = [" ".join(example.texts) for example in examples]
    if text:
        items = with_made_up(teacher, dev, judge.training, goal.seed) if dev else []
        items += text.items[len(judge.texts) :] + judge.made_up
    else:
        tokenizer = corpus.tokenizer
        tokens = needed_tokens(tokenizer, texts) if tokenizer.is_fast else range(len(tokenizer))
        items = with_variations(teacher, corpus, judge.training, tokens, goal.seed)
    spelt = texts if settings.vocabulary == "script" else None
    models = shrinking_models(teacher, corpus.of_items(items), bool(text), spelt, settings, goal.seed, dtype, state)
    small = next(models)
    answers = judge.settle(small)
    # The first budget stays even if it fails, as a trade.
    if not settings.flops and judge.is_within_margin(answers):
        for smaller in models:
            found = judge.settle(smaller)
            if not judge.is_within_margin(found):
                break
            small = smaller
            answers = found
    small.about.update(labelled=len(judge.training), texts=len(text or ()) - len(judge.texts))
    if text:
        small.note(agreement=answers.agreement["compact"].model_dump())
    return small, answers


class _Judge:
    """Holds out a quarter of the dev examples and the first of the raw texts."""

    def __init__(self, teacher: PreTrainedModel, dev: Corpus | None, text: Corpus | None, goal: Goal) -> None:
        self._teacher, self._dev, self._goal = teacher, dev, goal
        self.training, self._held_out = hold_out(dev.groups, goal.seed) if dev else (np.empty(0, int),) * 2
        self.texts: Sequence[Example] = held_out_texts(text.examples) if text else []
        self.made_up: list[Encoded] = []
        self._missing: list[str] = []
        if text:
            part = Corpus(teacher, text.tokenizer, list(self.texts), text.encoding)
            self._labels = part.labels
            self._due, sure = self._read(part)
            self._look_for_rare_labels(part, sure)

    def _read(self, corpus: Corpus) -> tuple[list[np.ndarray], Counter[str]]:
        """The teacher's label ids for each example, and how often it gives each label with confidence."""
        sure = Counter[str]()

        def logits_of(rows: np.ndarray, positions: Positions) -> torch.Tensor:
            logits = corpus.logits_at(self._teacher, rows, positions)
            chances, ids = logits.softmax(-1).max(-1)
            sure.update(corpus.labels[index] for index in ids[chances > _CONFIDENT].tolist())
            return logits

        return corpus.answers(logits_of, token_budget(self._teacher)), sure

    def _look_for_rare_labels(self, texts: Corpus, sure: Counter[str]) -> None:
        """Makes inputs up for the labels that the teacher seldom gives here, and notes if too many are missing."""
        given = [[texts.labels[index] for index in ids if index != NO_ANSWER] for ids in self._due]
        # On text of another domain a teacher still guesses, so only its confident answers count.
        present = {label for label, count in sure.items() if count >= _RARE_SHARE * len(texts)}
        labelled = texts.of_items([replace(item, labels=own) for item, own in zip(texts.items, given, strict=True)])
        self.made_up = made_up_examples(self._teacher, labelled, np.arange(len(texts)), self._goal.seed)
        reached = Counter(item.labels[0] for item in self.made_up)
        missing = sorted(label for label, count in reached.items() if count >= _REACHABLE and label not in present)
        # Dev examples bring their own labels to the training.
        if not self._dev and len(missing) > _MOST_LABELS_MISSING * (len(missing) + len(present)):
            self._missing = missing

    def settle(self, small: CompactModel) -> DevAnswers:
        """Sets the precision of the served file, and returns what that file does on the held-out data.

        `auto` is int8, unless that loses on the dev examples or in agreement.
        """
        wanted = self._goal.settings.precision
        trials = {each: self._trial(small, each) for each in (("fp32", "int8") if wanted == "auto" else (wanted,))}
        if wanted == "auto":
            loss = np.subtract(trials["fp32"][1], trials["int8"][1]).max()
            wanted = "int8" if loss <= _MOST_LOST_TO_INT8 else "fp32"
        small.about["precision"] = wanted
        return trials[wanted][0]

    def is_within_margin(self, answers: DevAnswers) -> bool:
        """Whether the labels or the texts show that a model loses less than the margin against the teacher."""
        losses = [found.highest_loss for found in answers.agreement.values()]
        if self._dev:
            both = answers.model_copy(update={"predicted": answers.predicted | {"teacher": self._teacher_on_dev}})
            losses.append(highest_loss(both, "compact", "teacher", self._goal.metric, self._goal.seed))
        return min(losses) < self._goal.margin

    def _trial(self, small: CompactModel, precision: str) -> tuple[DevAnswers, list[float]]:
        """The held-out answers of the file in that precision, and its scores on all dev examples and in agreement."""
        goal = self._goal
        small.about["precision"] = precision
        answers = DevAnswers()
        scores = []
        if dev := self._dev:
            said = served_answers(small, dev.examples)
            answers = DevAnswers.of(dev, {"compact": {row: said[row] for row in self._held_out.tolist()}})
            scores.append(METRICS[goal.metric].of(said, dev.whole_gold, dev.labels))
        if self.texts:
            said = served_answers(small, list(self.texts))
            found = agreement_of(said, self._due, self._labels, goal.metric, goal.seed)
            answers.agreement["compact"] = found.model_copy(update={"missing_labels": self._missing})
            scores.append(found.score)
        return answers, scores

    @cached_property
    def _teacher_on_dev(self) -> dict[int, list[int]]:
        dev = self._dev
        assert dev
        part = Corpus(self._teacher, dev.tokenizer, [dev.examples[row] for row in self._held_out], dev.encoding)
        said = zip(self._held_out.tolist(), self._read(part)[0], strict=True)
        return {row: ids.tolist() for row, ids in said}
