"""All that an estimator knows of a model and its data."""

from collections.abc import Callable
from typing import Literal, Protocol

import numpy as np

from headprune.artifacts.heads import Layout

Objective = Literal["smooth_metric", "loss"]
# (places in the rows, their margins [places], their slopes [places, heads]) → which gates to flip [places, heads]
Chooser = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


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


class MarginGame(Game, Protocol):
    """Each example has one answer, which is right, and worth its whole denominator, while its margin is positive."""

    layout: Layout

    def flipped_margins(self, rows: np.ndarray, gates: np.ndarray, choose: Chooser) -> np.ndarray:
        """Takes each example's margin and slopes under gates [rows, heads], then flips the gates that `choose` picks.

        Returns the margin after each single flip, [rows, heads], and NaN where none ran.
        """
