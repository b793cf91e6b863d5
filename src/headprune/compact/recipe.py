"""From a classifier and what a language has, labels or raw text or both, to a compact model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import PreTrainedModel

from headprune.artifacts.examples import Example
from headprune.compact.blocks import layer_shapes
from headprune.compact.model import CompactModel
from headprune.compact.pruning import PruningLearner
from headprune.config.blocks import Compact, Encoding, Finetune
from headprune.data.subsets import hold_out
from headprune.engines.fidelity import check_plain
from headprune.errors import InputError
from headprune.models.checkpoints import output_names
from headprune.models.corpus import Corpus
from headprune.models.hooks import Hooks, private_copy
from headprune.tasks import TASKS
from headprune.training.finetuning import finetune, label_loss
from headprune.training.loop import shuffled_batches, train
from headprune.training.rare_labels import with_made_up

_TEACHER_STEPS, _TEACHER_BATCH = 128, 16
# Learning rates times the hidden size: a wider model takes smaller steps, and so does one with only a few examples.
_RATE_ON_TEXT, _RATE_ON_LABELS = 0.115, 0.04
_HIDDEN_STATES_WEIGHT = 2.0


@dataclass(frozen=True)
class Material:
    """A language's encoded examples. Either part may be missing."""

    dev: Corpus | None
    text: Corpus | None = None
    """Its labels mean nothing."""


def fit_compact(
    model: PreTrainedModel, given: Material, settings: Compact, seed: int, dtype: torch.dtype, state: Path | None = None
) -> tuple[CompactModel, np.ndarray]:
    """A compact model, and the dev rows that it has not seen. `model` stays as it is, and `state` keeps the progress.

    Without text it learns from the labels. With text it imitates a teacher: `model`, first tuned on any labels.
    """
    corpus = given.dev or given.text
    if corpus is None:
        raise InputError("A compact model needs labelled examples or raw text. Give dev data, unlabelled or both.")
    if len(settings.flops) > 1:
        raise InputError("flops: one fit takes one budget. Fit once for each.")
    check_plain(model)
    items, held_out = [], np.empty(0, int)
    if given.dev:
        training, held_out = hold_out(corpus.groups, seed)
        items = with_made_up(model, corpus, training, seed)
    student = _trainable_copy(model)
    loss: Callable[[PreTrainedModel, Corpus, np.ndarray], Tensor] = label_loss
    if given.text:
        if items:
            _tune_teacher(student, corpus.of_items(items), seed, dtype, state)
        items += given.text.items
        loss = _Distillation(student)
        student = _trainable_copy(student)
    pool = corpus.of_items(items)
    steps, batch_size = settings.schedule(has_text=bool(given.text))
    rate = (_RATE_ON_TEXT if given.text else _RATE_ON_LABELS) / model.config.hidden_size
    learner = PruningLearner(student, pool, loss, settings.flops[0], steps, rate, dtype)
    train(learner, list(islice(shuffled_batches(pool.lengths, batch_size, seed), steps)), learner.rate, seed, state)
    seen: list[Example] = [example for part in (given.dev, given.text) if part for example in part.examples]
    small = CompactModel.of(
        student.eval(),
        corpus.tokenizer,
        corpus.encoding,
        layer_shapes(learner.blocks),
        [" ".join(example.texts) for example in seen] if settings.vocabulary == "script" else None,
    )
    small.about.update(flops=learner.flops, precision=settings.precision, texts=len(given.text or ()))
    small.about.update(labelled=len(given.dev or ()) - len(held_out))
    return small, held_out


def text_corpus(model: PreTrainedModel, tokenizer: Any, texts: Sequence[Example], encoding: Encoding) -> Corpus:
    """Texts or pairs without labels, encoded for distillation."""
    label = output_names(model)[0]
    examples = []
    for text in texts:
        if TASKS[encoding.task].per_token:
            words = tuple(" ".join(text.texts).split())
            examples.append(Example(words, (label,) * len(words), text.origin))
        else:
            examples.append(Example(text.texts, (label,), text.origin))
    return Corpus(model, tokenizer, examples, encoding)


def _trainable_copy(model: PreTrainedModel) -> PreTrainedModel:
    """In fp32. Its word embeddings stay frozen, and share their memory with the original's."""
    own = private_copy(model).float()
    for weight in own.parameters():
        if weight is not own.get_input_embeddings().weight:
            weight.data = weight.data.clone()
        weight.requires_grad_(weight is not own.get_input_embeddings().weight).grad = None
    return own


def _tune_teacher(model: PreTrainedModel, corpus: Corpus, seed: int, dtype: torch.dtype, state: Path | None) -> None:
    settings = Finetune(
        steps=_TEACHER_STEPS,
        batch_size=_TEACHER_BATCH,
        learning_rate=_RATE_ON_LABELS / model.config.hidden_size,
        warmup=0.1,
        precision="bf16" if dtype == torch.bfloat16 else "fp32",
    )
    finetune(model, corpus, settings, seed, state.with_suffix(".teacher.pt") if state else None)


class _Distillation:
    """KL(teacher ‖ student) on the labels, plus the cosine distance of their last hidden states."""

    def __init__(self, teacher: PreTrainedModel) -> None:
        self._teacher = teacher.eval()
        self._known: dict[int, tuple[Tensor, Tensor]] = {}

    def __call__(self, student: PreTrainedModel, corpus: Corpus, rows: np.ndarray) -> Tensor:
        # The teacher reads each text once, when a batch first holds it.
        if new := sorted(set(rows.tolist()) - self._known.keys()):
            with torch.no_grad():
                logits, states = _outputs(self._teacher, corpus, np.array(new))
            lengths = corpus.lengths[new].tolist()
            logits_by_row = logits.cpu().split(lengths if corpus.task.per_token else 1)
            self._known.update(
                zip(new, zip(logits_by_row, states.half().cpu().split(lengths), strict=True), strict=True)
            )
        logits, states = _outputs(student, corpus, rows)
        due_logits, due_states = (torch.cat([self._known[row][part] for row in rows]).to(logits) for part in (0, 1))
        divergence = functional.kl_div(
            logits.log_softmax(-1), due_logits.log_softmax(-1), reduction="batchmean", log_target=True
        )
        return divergence + _HIDDEN_STATES_WEIGHT * (1 - functional.cosine_similarity(states, due_states).mean())


def _outputs(model: PreTrainedModel, corpus: Corpus, rows: np.ndarray) -> tuple[Tensor, Tensor]:
    """The logits [tokens or texts, labels] and the last hidden states [tokens, hidden], without padding."""
    inputs = corpus.padded(rows, model.device)
    attended = inputs["attention_mask"].bool()
    seen: list[Tensor] = []
    with Hooks() as hooks:
        hooks.after(model.base_model, lambda _, __, output: seen.append(output[0]))
        logits = model(**inputs).logits
    return (logits[attended] if corpus.task.per_token else logits).float(), seen[0][attended].float()
