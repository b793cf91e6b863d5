"""Fine-tuning that survives being killed."""

import logging
from collections import deque
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import entr
from torch.nn import functional
from transformers import PreTrainedModel

from headprune.config.options import Finetune
from headprune.models.corpus import Corpus
from headprune.models.devices import pick_dtype
from headprune.models.finite import check_finite
from headprune.models.gates import gated
from headprune.runtime.progress import progress
from headprune.runtime.streams import Stream
from headprune.training.dropout import quick_dropout
from headprune.training.hard_concrete import HardConcrete
from headprune.training.state import TrainingState

_BATCHES_SORTED_TOGETHER = 8
_STEPS_IN_SHOWN_LOSS = 25
_NEARLY_GUESSING = 0.97
_DIVERGED = "Training diverged. Lower learning_rate, which is {:g}; the usual range is 1e-5 to 1e-4."

log = logging.getLogger(__name__)


def train(
    model: PreTrainedModel,
    corpus: Corpus,
    options: Finetune,
    seed: int,
    state: Path | None = None,
    gates: HardConcrete | None = None,
) -> None:
    """Tune `gates`, and those weights of `model` that require gradients, in place.

    With `state`, progress is kept there, and a finished run is only loaded again.
    """
    if options.freeze_embeddings:
        getattr(model.base_model, "embeddings", model.get_input_embeddings()).requires_grad_(False)
    own = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    groups: list[dict[str, Any]] = [{"params": list(own.values()), "peak": options.learning_rate, "weight_decay": 0.01}]
    weights = dict(own)
    if gates:
        weights["log_alpha"] = gates.log_alpha
        groups.append({"params": [gates.log_alpha], "peak": gates.learning_rate, "weight_decay": 0})
    optimizer = torch.optim.AdamW(groups, fused=model.device.type != "mps")
    saved = TrainingState(state, weights, optimizer)
    done = saved.restore()
    in_bf16 = pick_dtype(options.precision, model.device) == torch.bfloat16
    log.info("Training on %s in %s.", model.device, "bfloat16" if in_bf16 else "float32")
    # A fixed divisor weighs words equally, though batches of short sentences hold fewer.
    mean_slots = options.batch_size * np.mean([len(gold) for gold in corpus.gold])
    losses = deque[float](maxlen=_STEPS_IN_SHOWN_LOSS)
    # Dropout is for weights that learn.
    model.train(bool(own))
    with progress("fine-tuning", options.steps, "step", initial=done) as bar:
        for step, rows in zip(range(options.steps), _batches(corpus, options.batch_size, seed), strict=False):
            if step < done:
                continue
            # Seeding each step gives a resumed run the same dropout.
            torch.manual_seed(seed * 1_000_003 + step)
            slots = corpus.slots(rows, model.device)
            with (
                torch.autocast(model.device.type, torch.bfloat16, enabled=in_bf16),
                quick_dropout(model),
                gated(model, gates.draw(len(rows))) if gates else nullcontext(),
            ):
                logits = corpus.slot_logits(model, rows, slots)
            loss = functional.cross_entropy(logits, slots.gold, reduction="sum") / mean_slots
            check_finite(loss, f"losses of training step {step + 1}", _DIVERGED.format(options.learning_rate))
            (loss + gates.loss() if gates else loss).backward()
            norm = torch.nn.utils.clip_grad_norm_(list(own.values()), 1.0)
            check_finite(norm, f"gradients of training step {step + 1}", _DIVERGED.format(options.learning_rate))
            for group in optimizer.param_groups:
                group["lr"] = group["peak"] * _share_of_rate(step, options)
            optimizer.step()
            optimizer.zero_grad()
            losses.append(loss.item())
            kept = {"heads_kept": int(np.count_nonzero(gates.test_gates()[: len(gates.log_alpha)]))} if gates else {}
            bar.set_postfix({"loss": f"{np.mean(losses):.3f}", **kept}, refresh=False)
            bar.update()
            saved.save_if_due(step + 1, finished=step + 1 == options.steps)
    model.eval().requires_grad_(False)
    if len(losses) == losses.maxlen and not corpus.generates:
        _warn_if_only_guessing(float(np.mean(losses)), corpus)


def _warn_if_only_guessing(loss: float, corpus: Corpus) -> None:
    """Said at once, since the checks on dev data come only after all heads have been scored."""
    counts = np.bincount(np.concatenate(corpus.gold))
    guessing = entr(counts / counts.sum()).sum()
    if loss > _NEARLY_GUESSING * guessing:
        log.warning(
            "Warning: training ended at a loss of %.2f, and guessing from the labels' shares gives %.2f. The model has "
            "learnt little, so its heads' scores will mean little. Try more steps, a warm-up or a lower learning rate.",
            loss,
            guessing,
        )


def _share_of_rate(step: int, options: Finetune) -> float:
    rising = options.warmup * options.steps
    return min((step + 1) / (rising + 1), (options.steps - step) / (options.steps - rising))


def _batches(corpus: Corpus, size: int, seed: int) -> Iterator[np.ndarray]:
    """Endless shuffled batches. Sorting a few batches' worth by length spares most of the padding."""
    random = Stream.EXAMPLE_ORDER.random(seed)
    pool_size = size * _BATCHES_SORTED_TOGETHER
    queue = np.empty(0, int)
    while True:
        while len(queue) < pool_size:
            queue = np.concatenate([queue, random.permutation(len(corpus))])
        pool, queue = queue[:pool_size], queue[pool_size:]
        yield from random.permutation(pool[np.argsort(corpus.lengths[pool], kind="stable")].reshape(-1, size))
