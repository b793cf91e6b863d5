"""How a compact model is trained: on labels, or by distillation from a teacher."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import PreTrainedModel

from headprune.compact.blocks import layer_shapes
from headprune.compact.model import CompactModel
from headprune.compact.pruning import PruningLearner
from headprune.config.blocks import Compact
from headprune.models.corpus import Corpus
from headprune.models.hooks import Hooks
from headprune.training.dev_finetuning import RATE_ON_LABELS, trainable_copy
from headprune.training.finetuning import label_loss
from headprune.training.loop import shuffled_batches, train

# A learning rate times the hidden size. Many texts bear larger steps than a few labelled examples do.
RATE_ON_TEXT = 0.115
# In ONNX Runtime a block's overhead is about a third. Raw text can mend more, so there the charge is far higher.
_OVERHEAD_ON_LABELS, _OVERHEAD_ON_TEXT = 1 / 3, 2.0
_HIDDEN_STATES_WEIGHT = 2.0
# With these, long texts take no more memory than short ones.
_MOST_TOKENS_IN_A_BATCH, _MOST_KEPT_BYTES = 4096, 2**30


def shrinking_models(
    teacher: PreTrainedModel,
    corpus: Corpus,
    has_text: bool,
    spelt: Sequence[str] | None,
    settings: Compact,
    seed: int,
    dtype: torch.dtype,
    state: Path | None = None,
) -> Iterator[CompactModel]:
    """A model for each of the budgets, each pruned from the one before. `state` keeps the progress.

    Where the corpus `has_text`, the student imitates the teacher, and else it learns the labels. The vocabulary is cut
    to what the texts `spelt` need.
    """
    student = trainable_copy(teacher, names_above_words(teacher))
    rate = (RATE_ON_TEXT if has_text else RATE_ON_LABELS) / teacher.config.hidden_size
    overhead = _OVERHEAD_ON_TEXT if has_text else _OVERHEAD_ON_LABELS
    learner = PruningLearner(student, corpus, Distillation(teacher) if has_text else label_loss, rate, overhead, dtype)
    steps, batch_size = settings.schedule(has_text)
    batches = (
        rows[: max(1, _MOST_TOKENS_IN_A_BATCH // corpus.lengths[rows].max())]
        for rows in shuffled_batches(corpus.lengths, batch_size, seed)
    )
    for stage, budget in enumerate(settings.budgets):
        unread = len(corpus) // batch_size - stage * steps if has_text else 0
        learner.aim_at(budget, steps, teacher_steps=unread)
        own_state = state.with_suffix(f".{stage}.pt") if state else None
        train(learner, list(islice(batches, steps)), learner.rate, seed + stage, own_state)
        model = trainable_copy(student.eval(), names_above_words(student))
        small = CompactModel.of(model, corpus.tokenizer, corpus.encoding, layer_shapes(learner.blocks), spelt)
        small.about["flops"] = learner.flops
        yield small


def names_above_words(model: PreTrainedModel) -> list[str]:
    """The names of all weights but the word embeddings."""
    return [name for name, weight in model.named_parameters() if weight is not model.get_input_embeddings().weight]


class Distillation:
    """KL(teacher ‖ student) on the labels, plus the cosine distance of their last hidden states."""

    def __init__(self, teacher: PreTrainedModel) -> None:
        self._teacher = teacher.eval()
        self._known: dict[int, tuple[Tensor, Tensor]] = {}
        self._kept_bytes = 0

    def __call__(self, student: PreTrainedModel, corpus: Corpus, rows: np.ndarray) -> Tensor:
        # The teacher reads each text once, when a batch first holds it, as far as its outputs can be kept.
        if self._kept_bytes > _MOST_KEPT_BYTES:
            self._known, self._kept_bytes = {}, 0
        if new := sorted(set(rows.tolist()) - self._known.keys()):
            with torch.no_grad():
                logits, states = _outputs(self._teacher, corpus, np.array(new))
            self._kept_bytes += 2 * states.numel()
            lengths = corpus.lengths[new].tolist()
            logits_by_row = logits.cpu().split(lengths if corpus.task.per_token else 1)
            self._known.update(
                zip(new, zip(logits_by_row, states.half().cpu().split(lengths), strict=True), strict=True)
            )
        logits, states = _outputs(student, corpus, rows)
        due_logits = torch.cat([self._known[row][0] for row in rows]).to(logits)
        # Widened first, since a CPU's bf16 autocast cannot join fp16 tensors.
        due_states = torch.cat([self._known[row][1].float() for row in rows]).to(states)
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
