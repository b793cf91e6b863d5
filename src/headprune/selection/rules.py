"""From head scores to a mask. Only dev data takes part."""

from collections.abc import Callable

import numpy as np

from headprune.artifacts.masks import Mask, gates_closing
from headprune.artifacts.scores import HeadScores
from headprune.config.options import Selection
from headprune.errors import InputError
from headprune.games.model_game import ModelGame
from headprune.metrics.table import METRICS
from headprune.selection.measures import metric_measure, smooth_measure
from headprune.selection.searches import best_prefix, forward


def select(scores: HeadScores, selection: Selection, dev: Callable[[], ModelGame], metric: str) -> Mask:
    """`dev` gives the model on the dev examples. It is called only if there is something to try."""
    layout = scores.model.layout
    if selection.is_fixed:
        return lowest(scores, selection.size(layout.size))
    if "upper" not in scores.table:
        raise InputError(f"{scores.method} scores have no sign to select by. Give a count or a fraction.")
    deciding = scores.table["value" if selection.rule in ("negative_value", "forward") else "upper"].to_numpy()
    ranking = _ranking(scores.values, scores.measured)
    closed = harmful = ranking[deciding[ranking] < 0].tolist()
    about: dict[str, object] = {"method": scores.method, "rule": selection.rule}
    if harmful and selection.rule == "best_prefix":
        closed, found = best_prefix(harmful, metric_measure(dev(), metric))
        about["dev_scores"] = [score and METRICS[metric].sign * score for score in found]
    if harmful and selection.rule == "forward":
        closed = forward(harmful, smooth_measure(dev()))
    return Mask(gates_closing(closed, layout), scores.model, about)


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
