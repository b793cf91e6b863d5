"""Makes a language's compact model from whatever it has, and settles its size and precision on held-out data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from transformers import PreTrainedModel

from headprune.artifacts.examples import Example
from headprune.artifacts.masks import Mask
from headprune.artifacts.records import Agreement, DevAnswers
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
from headprune.models.corpus import Corpus
from headprune.models.masking import fold_mask
from headprune.tasks.metrics import METRICS, NO_ANSWER
from headprune.tasks.task import Encoded
from headprune.training.dev_finetuning import trainable_copy
from headprune.training.rare_labels import made_up_examples, with_made_up, with_variations

_MOST_LOST_TO_INT8 = 0.01
# A label that the search for made-up inputs reaches this often is one that the model can give.
_REACHABLE = 3
# A label that is given less often than this for each text counts as missing.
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
    # The first budget stays even if it fails, as a trade.
    if not settings.flops and judge.is_within_margin(small):
        for smaller in models:
            if not judge.is_within_margin(smaller):
                break
            small = smaller
    small.about.update(labelled=len(judge.training), texts=len(text or ()) - len(judge.texts))
    small.about["precision"] = judge.precision_for(small) if settings.precision == "auto" else settings.precision
    answers = judge.answers(small)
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
            self._due = self._teachers_answers(part)
            self._look_for_rare_labels(part)

    def _look_for_rare_labels(self, texts: Corpus) -> None:
        """Makes inputs up for the labels that the teacher seldom gives here, and notes if too many are missing."""
        given = [[texts.labels[index] for index in ids if index != NO_ANSWER] for ids in self._due]
        labelled = texts.of_items([replace(item, labels=own) for item, own in zip(texts.items, given, strict=True)])
        self.made_up = made_up_examples(self._teacher, labelled, np.arange(len(texts)), self._goal.seed)
        seen = Counter(label for own in given for label in own)
        present = {label for label, count in seen.items() if count >= _RARE_SHARE * len(texts)}
        reached = Counter(item.labels[0] for item in self.made_up)
        missing = sorted(label for label, count in reached.items() if count >= _REACHABLE and label not in present)
        # Dev examples bring their own labels to the training.
        if not self._dev and len(missing) > _MOST_LABELS_MISSING * (len(missing) + len(present)):
            self._missing = missing

    def answers(self, small: CompactModel) -> DevAnswers:
        """From the served file."""
        answers = DevAnswers()
        if dev := self._dev:
            said = served_answers(small, [dev.examples[row] for row in self._held_out])
            answers = DevAnswers.of(dev, {"compact": dict(zip(self._held_out.tolist(), said, strict=True))})
        if self.texts:
            answers.agreement["compact"] = self._agreement(small)
        return answers

    def is_within_margin(self, small: CompactModel) -> bool:
        """Whether the labels or the texts show that it loses less than the margin against the teacher."""
        goal, answers = self._goal, self.answers(small)
        losses = [found.highest_loss for found in answers.agreement.values()]
        if dev := self._dev:
            part = Corpus(self._teacher, dev.tokenizer, [dev.examples[row] for row in self._held_out], dev.encoding)
            said = zip(self._held_out.tolist(), self._teachers_answers(part), strict=True)
            answers.predicted["teacher"] = {row: ids.tolist() for row, ids in said}
            losses.append(highest_loss(answers, "compact", "teacher", goal.metric, goal.seed))
        return min(losses) < goal.margin

    def precision_for(self, small: CompactModel) -> str:
        """int8, unless that loses on the dev examples or in agreement."""
        scores = {}
        for precision in ("fp32", "int8"):
            small.about["precision"] = precision
            scores[precision] = [self._agreement(small).score] if self.texts else []
            if dev := self._dev:
                said = served_answers(small, dev.examples)
                scores[precision].append(METRICS[self._goal.metric].of(said, dev.whole_gold, dev.labels))
        return "int8" if np.subtract(scores["fp32"], scores["int8"]).max() <= _MOST_LOST_TO_INT8 else "fp32"

    def _agreement(self, small: CompactModel) -> Agreement:
        said = served_answers(small, list(self.texts))
        found = agreement_of(said, self._due, self._labels, self._goal.metric, self._goal.seed)
        return found.model_copy(update={"missing_labels": self._missing})

    def _teachers_answers(self, corpus: Corpus) -> list[np.ndarray]:
        return corpus.answers(partial(corpus.logits_at, self._teacher), token_budget(self._teacher))
