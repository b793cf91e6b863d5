"""What the Shapley estimators share: their seeded draws, their ledger and their share of the heads."""

import math
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from headprune.artifacts.ledger import Ledger
from headprune.games.game import Game
from headprune.runtime.streams import Stream


@dataclass
class Sampler:
    game: Game
    truncation: float
    seed: int
    ledger: Ledger = field(default_factory=Ledger)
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
        """Wrap one short piece of work that writes to the ledger."""
        flops, started = self.game.flops, time.monotonic()
        yield
        self.ledger.charge(self._job, self.game.flops - flops, time.monotonic() - started)
