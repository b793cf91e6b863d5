"""All that an estimator knows of a model and its data."""

from typing import Literal, Protocol

import numpy as np

Objective = Literal["smooth_metric", "loss"]


class Game(Protocol):
    """The value of a set of open heads is sum(numerators) / sum(denominators) over the examples.

    `rows` picks examples and may repeat one. Heads go by flat index.
    """

    size: int
    """The number of heads."""
    denominators: np.ndarray
    groups: np.ndarray
    """A cluster id from 0 for each example. Intervals treat clusters as independent."""
    resolution: float
    """The smallest step of a numerator; 0 if it is continuous."""
    flops: int
    """Spent so far."""

    def batches(self, rows: np.ndarray) -> list[np.ndarray]:
        """Split positions in `rows` into pieces of work that are efficient and short."""

    def play(self, rows: np.ndarray, gates: np.ndarray) -> np.ndarray:
        """From gates [variants, rows, heads] to numerators [variants, rows].

        A variant is cheaper the later the first head in which it differs from the one before.
        """

    def gradients(self, rows: np.ndarray, gates: np.ndarray, objective: Objective) -> np.ndarray:
        """From gates [rows, heads] to each example's derivative by each gate, [rows, heads]."""
