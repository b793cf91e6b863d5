"""The mask of a given number of heads with the lowest scores. It needs no model, and imports no torch."""

import numpy as np

from headprune.artifacts.masks import Mask, gates_closing
from headprune.artifacts.scores import HeadScores
from headprune.errors import InputError


def lowest(scores: HeadScores, count: int) -> Mask:
    """Close the `count` measured heads with the lowest scores, once for each ranking in the table."""
    size, measured = len(scores.table), scores.measured
    if count > size:
        raise InputError(f"selection.count is {count}, but the model has {size} heads. Lower it.")
    if count > measured.sum():
        raise InputError(
            f"The selection closes {count} heads, but only {measured.sum()} have exact marginals. Set "
            f"shapley.candidates to {count} or more (for the permutation estimator, raise shapley.permutations); "
            "sampling continues from where it is."
        )
    gates, *replicates = (
        gates_closing(ranked(each, measured)[:count], scores.model.layout) for each in scores.rankings
    )
    return Mask(gates, scores.model, {"method": scores.method, "rule": "count"}, tuple(replicates))


def ranked(values: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """The measured heads, from the lowest value up."""
    order = np.argsort(values, kind="stable")
    return order[measured[order]]
