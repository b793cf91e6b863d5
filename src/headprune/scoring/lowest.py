"""Masks that follow from the scores alone. They need no model, and this module imports no torch."""

import numpy as np

from headprune.artifacts.masks import Mask, gates_closing
from headprune.artifacts.scores import HeadScores
from headprune.errors import InputError

# For each rule, the column that must be negative for a head to be closed.
_DECIDING = {"negative_upper": "upper", "negative_value": "value", "fixed_dev": "upper_fixed"}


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
        gates_closing(_ranking(each, measured)[:count], scores.model.layout) for each in scores.rankings
    )
    return Mask(gates, scores.model, {"method": scores.method, "rule": "count"}, tuple(replicates))


def negative(scores: HeadScores, rule: str) -> Mask:
    """Close every head that the rule finds harmful."""
    closed = harmful_heads(scores, rule)
    return Mask(gates_closing(closed, scores.model.layout), scores.model, {"method": scores.method, "rule": rule})


def harmful_heads(scores: HeadScores, rule: str) -> list[int]:
    """The measured heads that the rule may close, from the lowest value up."""
    if "upper" not in scores.table:
        raise InputError(f"{scores.method} scores have no sign to select by. Give a count or a fraction.")
    if (column := _DECIDING[rule]) not in scores.table:
        raise InputError(f"These {scores.method} scores lack {column}. Score the heads again, or use another rule.")
    ranking = _ranking(scores.values, scores.measured)
    return ranking[scores.table[column].to_numpy()[ranking] < 0].tolist()


def _ranking(values: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """The measured heads, from the lowest value up."""
    order = np.argsort(values, kind="stable")
    return order[measured[order]]
