"""The one training loop. It shows its progress, and survives being killed."""

import logging
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from headprune.artifacts.files import atomic, check_version, remove_partials
from headprune.progress import progress
from headprune.streams import Stream

FORMAT_VERSION = 1
SAVE_EVERY_SECONDS = 45.0
STEPS_IN_SHOWN_LOSS = 25
_BATCHES_SORTED_TOGETHER = 8

log = logging.getLogger(__name__)


class Learner:
    """What `train` trains. Each of the optimiser's groups names its highest learning rate as `peak`."""

    title: str
    optimizer: torch.optim.Optimizer
    tensors: dict[str, Tensor]
    """All that a resumed run needs besides the optimiser. Their shapes may change."""

    def backward(self, rows: np.ndarray) -> float | None:
        """Leaves the gradients of one batch, and returns its loss if that is known."""
        raise NotImplementedError

    def after_step(self, finished: int, rows: np.ndarray) -> None:
        """Called with the number of finished steps and the last batch, once the weights have moved."""

    def after_resuming(self) -> None:
        """Called once `tensors` hold what was saved."""

    def cost(self, step: int) -> float:
        """That step's time, in any unit, for the time left."""
        return 1.0

    def status(self) -> dict[str, Any]:
        """Figures for the progress bar."""
        return {}


def train(
    learner: Learner, batches: Sequence[np.ndarray], rate: Callable[[int], float], seed: int, state: Path | None = None
) -> list[float]:
    """Takes a step for each batch of rows, at the share of the peak rates that `rate` gives for the step's number.

    With `state`, progress is kept in that file, and a finished run is only loaded again. Returns the last losses.
    """
    done = _resume(learner, state) if state else 0
    saved_at = time.monotonic()
    losses = deque[float](maxlen=STEPS_IN_SHOWN_LOSS)
    # Whole numbers add up to the total exactly.
    costs = [round(1000 * learner.cost(step)) for step in range(len(batches))]
    with (
        progress(learner.title, sum(costs), unit=None, initial=sum(costs[:done])) as bar,
        torch.random.fork_rng(),
        torch.enable_grad(),
    ):
        for step in range(done, len(batches)):
            # Seeding each step gives a resumed run the same dropout.
            torch.manual_seed(seed * 1_000_003 + step)
            if (loss := learner.backward(batches[step])) is not None:
                losses.append(loss)
                bar.set_postfix({"loss": f"{np.mean(losses):.3f}", **learner.status()}, refresh=False)
            for group in learner.optimizer.param_groups:
                group["lr"] = group["peak"] * rate(step)
            learner.optimizer.step()
            learner.optimizer.zero_grad()
            learner.after_step(step + 1, batches[step])
            bar.update(costs[step])
            is_last = step + 1 == len(batches)
            if state and (is_last or time.monotonic() - saved_at > SAVE_EVERY_SECONDS):
                _save(learner, state, step + 1, with_optimizer=not is_last)
                saved_at = time.monotonic()
    return list(losses)


def shuffled_batches(lengths: np.ndarray, size: int, seed: int) -> Iterator[np.ndarray]:
    """Endless batches of rows. Sorting a few batches' worth by the examples' `lengths` spares most of the padding."""
    random = Stream.EXAMPLE_ORDER.random(seed)
    pool_size = size * _BATCHES_SORTED_TOGETHER
    queue = np.empty(0, int)
    while True:
        while len(queue) < pool_size:
            queue = np.concatenate([queue, random.permutation(len(lengths))])
        pool, queue = queue[:pool_size], queue[pool_size:]
        yield from random.permutation(pool[np.argsort(lengths[pool], kind="stable")].reshape(-1, size))


def _resume(learner: Learner, state: Path) -> int:
    """Loads what was saved into the learner, and returns the number of finished steps."""
    remove_partials(state)
    if not state.exists():
        return 0
    try:
        record = torch.load(state, map_location="cpu", weights_only=True)
    except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):
        log.warning("%s is damaged, so training starts again.", state)
        return 0
    check_version(state, record, FORMAT_VERSION)
    for name, tensor in learner.tensors.items():
        tensor.data = record["weights"][name].data.to(tensor)
    if record["optimizer"]:
        learner.optimizer.load_state_dict(record["optimizer"])
    learner.after_resuming()
    log.info("Resuming after step %d.", record["step"])
    return record["step"]


def _save(learner: Learner, state: Path, finished: int, with_optimizer: bool) -> None:
    record = {"format_version": FORMAT_VERSION, "step": finished, "weights": learner.tensors}
    record["optimizer"] = learner.optimizer.state_dict() if with_optimizer else None
    with atomic(state) as scratch, scratch.open("wb") as handle:
        try:
            torch.save(record, handle)
        except RuntimeError as error:
            # torch hides a full disk behind an error from closing its archive.
            raise (error.__context__ if isinstance(error.__context__, OSError) else error) from None
