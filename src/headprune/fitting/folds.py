"""Folds of the dev subset. Every option uses the same ones, so that they are compared on the same examples."""

from collections.abc import Iterator

import numpy as np

from headprune.errors import InputError
from headprune.runtime.streams import Stream

FOLDS = 4


def folds_of(groups: np.ndarray, seed: int) -> np.ndarray:
    """A fold for each example. The examples of a group, such as a premise's, share theirs."""
    return Stream.FOLDS.random(seed).permutation(groups.max() + 1)[groups] % FOLDS


def hold_out(groups: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows to train on and the rows of the first fold, for an option that costs too much to fit once per fold."""
    folds = folds_of(groups, seed)
    if not folds.any():
        raise InputError("All dev examples share one text or premise, so none can be held out. Add more.")
    return np.flatnonzero(folds), np.flatnonzero(folds == 0)


def shuffled_batches(rows: np.ndarray, size: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Endless batches, with each row once per pass."""
    while True:
        yield from np.array_split(random.permutation(rows), max(1, len(rows) // size))
