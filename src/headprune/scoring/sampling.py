"""What the Shapley estimators share: seeded draws, stored measurements and adaptive stopping."""

import math
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from headprune.artifacts.sampling_state import SamplingState
from headprune.engines.game import Game
from headprune.progress import progress
from headprune.scoring.intervals import clustered_ratio, with_fixed_error
from headprune.streams import Stream

# About three standard errors. So strict that the few rounds add almost nothing to an interval's miss rate.
SETTLED_TAIL = 0.00135


@dataclass
class Sampler:
    game: Game
    truncation: float
    seed: int
    state: SamplingState = field(default_factory=SamplingState)
    shard: tuple[int, int] = (0, 1)
    """(index, count). A head's samples and its stopping depend on no other head, so shards split the heads."""
    _job: str = field(default_factory=lambda: uuid.uuid4().hex, init=False)

    @property
    def fewest_open(self) -> int:
        """The size of the smallest coalition that truncation allows."""
        return min(math.ceil(round(self.game.size * self.truncation, 9)), self.game.size - 1)

    def own(self, heads: np.ndarray) -> np.ndarray:
        """Those of `heads` that this shard measures."""
        index, count = self.shard
        return heads[heads % count == index]

    def draws(self, stream: Stream, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Example rows [count] and their open heads [count, heads]. A longer sequence starts with the shorter one.

        Each round visits every example once, with a uniform coalition whose size is uniform and stratified.
        """
        examples, heads = len(self.game.denominators), self.game.size
        rows, coalitions = [], []
        for round_index in range(math.ceil(count / examples)):
            random = stream.random(self.seed, round_index)
            rows.append(random.permutation(examples))
            strata = (
                random.permutation(examples) + random.random(examples)
            ) / examples  # [examples], one in each slice of 0 to 1
            sizes = self.fewest_open + (strata * (heads - self.fewest_open + 1)).astype(int)
            ranks = random.permuted(np.tile(np.arange(heads, dtype=np.int16), (examples, 1)), axis=1)
            coalitions.append(ranks < sizes[:, None])  # [examples, heads]
        return np.concatenate(rows)[:count], np.concatenate(coalitions)[:count]

    def counts(self, coalitions: np.ndarray) -> np.ndarray:
        """Whether a head's marginal counts at each draw: the coalition without the head must be large enough."""
        return coalitions.sum(1, keepdims=True) - coalitions >= self.fewest_open

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Wrap one short piece of work that writes to the state."""
        flops, started = self.game.flops, time.monotonic()
        yield
        self.state.charge(self._job, self.game.flops - flops, time.monotonic() - started)


def sample_until_settled(
    sampler: Sampler,
    rows: np.ndarray,
    coalitions: np.ndarray,
    heads: np.ndarray,
    measure: Callable[[np.ndarray, np.ndarray], np.ndarray],
    first_round: int,
    stops: bool,
    negligible: float = 0.0,
    resolution: float | None = None,
) -> pd.DataFrame:
    """Rows for `heads`, indexed by head. `measure` takes a batch of draws and some heads, and gives their marginals.

    With `stops`, a head is settled once it is surely harmful, or surely costs less than `negligible`.
    """
    game, budget, counts = sampler.game, len(rows), sampler.counts(coalitions)
    marginals = np.zeros(coalitions.shape, np.float32)  # [draws, heads]
    finished, active, start = [], heads, 0
    with progress("flipping heads", budget * len(active), "marginal") as bar:
        while start < budget:
            stop = min(max(2 * start, first_round), budget)
            for batch in game.batches(rows[start:stop]):
                marginals[np.ix_(start + batch, active)] = measure(start + batch, active)
                bar.update(len(batch) * len(active))
            counted = counts[:stop, active]  # [draws so far, active heads]
            ratio = marginals[:stop, active] * counted, game.denominators[rows[:stop], None] * counted
            estimate = clustered_ratio(*ratio, game.groups[rows[:stop]], resolution or game.resolution)
            estimate = with_fixed_error(estimate, *ratio, rows[:stop])
            table = estimate.columns(counted.sum(0), "exact").set_index(active)
            strict, may_stop = estimate.margin(SETTLED_TAIL), stops and stop < budget  # [active heads]
            harmless = (estimate.value - strict > -negligible) & may_stop
            harmful = (estimate.value + strict < 0) & may_stop
            # Stopping favours estimates far from the line that they cleared, so that side keeps the strict bound.
            table["lower"] = table["lower"].mask(harmless, estimate.value - strict)
            table["upper"] = table["upper"].mask(harmful, estimate.value + strict)
            settled = harmless | harmful
            finished.append(table[settled | (stop == budget)])
            bar.total -= settled.sum() * (budget - stop)
            active, start = active[~settled], stop
    return pd.concat(finished).sort_index()
