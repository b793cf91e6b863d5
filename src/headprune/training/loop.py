"""Fine-tuning that survives being killed."""

import logging
import pickle
import time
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

from headprune.artifacts.files import atomic, check_version, remove_partials
from headprune.config.options import Finetune
from headprune.models.corpus import Corpus
from headprune.models.devices import pick_dtype
from headprune.models.gates import gated
from headprune.runtime.progress import progress
from headprune.runtime.streams import Stream
from headprune.training.dropout import quick_dropout
from headprune.training.hard_concrete import HardConcrete

FORMAT_VERSION = 1
SAVE_EVERY_SECONDS = 45.0
_BATCHES_SORTED_TOGETHER = 8
_STEPS_IN_SHOWN_LOSS = 25
_NEARLY_GUESSING = 0.97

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
    done = _restore(state, weights, optimizer) if state else 0
    in_bf16 = pick_dtype(options.precision, model.device) == torch.bfloat16
    # A fixed divisor weighs words equally, though batches of short sentences hold fewer.
    mean_slots = options.batch_size * np.mean([len(gold) for gold in corpus.gold])
    saved_at, losses = time.monotonic(), deque[float](maxlen=_STEPS_IN_SHOWN_LOSS)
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
            (loss + gates.loss() if gates else loss).backward()
            torch.nn.utils.clip_grad_norm_(list(own.values()), 1.0)
            for group in optimizer.param_groups:
                group["lr"] = group["peak"] * _share_of_rate(step, options)
            optimizer.step()
            optimizer.zero_grad()
            losses.append(loss.item())
            kept = {"heads_kept": int(np.count_nonzero(gates.test_gates()[: len(gates.log_alpha)]))} if gates else {}
            bar.set_postfix({"loss": f"{np.mean(losses):.3f}", **kept}, refresh=False)
            bar.update()
            finished = step + 1 == options.steps
            if state and (finished or time.monotonic() - saved_at > SAVE_EVERY_SECONDS):
                _save(state, step + 1, weights, None if finished else optimizer)
                saved_at = time.monotonic()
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


def _save(state: Path, step: int, weights: dict[str, Any], optimizer: torch.optim.Optimizer | None) -> None:
    record = {"format_version": FORMAT_VERSION, "step": step, "weights": weights}
    with atomic(state) as scratch, scratch.open("wb") as handle:
        try:
            torch.save({**record, "optimizer": optimizer and optimizer.state_dict()}, handle)
        except RuntimeError as error:
            # torch hides a full disk behind an error from closing its archive.
            raise (error.__context__ if isinstance(error.__context__, OSError) else error) from None


def _restore(state: Path, weights: dict[str, Any], optimizer: torch.optim.Optimizer) -> int:
    remove_partials(state)
    if not state.exists():
        return 0
    try:
        record = torch.load(state, map_location="cpu", weights_only=True)
    except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):
        log.warning("%s is damaged, so fine-tuning starts again.", state)
        return 0
    check_version(state, record, FORMAT_VERSION)
    with torch.no_grad():
        for name, weight in weights.items():
            weight.copy_(record["weights"][name])
    if record["optimizer"]:
        optimizer.load_state_dict(record["optimizer"])
    log.info("Resuming after step %d.", record["step"])
    return record["step"]
