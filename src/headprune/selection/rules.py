"""From head scores to a mask. Only dev data takes part."""

from collections.abc import Callable

import numpy as np

from headprune.artifacts.masks import Mask, gates_closing
from headprune.artifacts.scores import HeadScores
from headprune.config.options import Selection
from headprune.errors import InputError

DevScore = Callable[[np.ndarray], np.ndarray]


def select(scores: HeadScores, selection: Selection, dev_score: DevScore, sign: int = 1) -> Mask:
    """`dev_score` gives the dev metric under each of several masks, for `best_prefix`. `sign` is the metric's."""
    layout = scores.model.layout
    if selection.is_fixed:
        return lowest(scores, selection.size(layout.size))
    if "upper" not in scores.table:
        raise InputError(f"{scores.method} scores have no sign to select by. Give a count or a fraction.")
    deciding = scores.table["value" if selection.rule == "negative_value" else "upper"].to_numpy()
    ranking = _ranking(scores.values, scores.measured)
    harmful = ranking[deciding[ranking] < 0]
    about: dict[str, object] = {"method": scores.method, "rule": selection.rule}
    if selection.rule == "best_prefix" and len(harmful):
        # Closing heads is not additive, so try each prefix. Of equal scores the shortest wins.
        prefix_scores = dev_score(
            np.stack([gates_closing(harmful[:count], layout) for count in range(len(harmful) + 1)])
        )
        harmful = harmful[: np.argmax(sign * prefix_scores)]
        about["dev_scores"] = prefix_scores.tolist()
    return Mask(gates_closing(harmful, layout), scores.model, about)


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


def _ranking(values: np.ndarray, measured: np.ndarray) -> np.ndarray:
    order = np.argsort(values, kind="stable")
    return order[measured[order]]
