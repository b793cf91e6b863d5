"""The perplexity matrix: each set of heads closed, on each language's text."""

import numpy as np
import pandas as pd

from headprune.artifacts.heads import Layout
from headprune.artifacts.masks import gates_closing
from headprune.artifacts.outcomes import UNPRUNED, Condition, Outcomes
from headprune.artifacts.records import HeadSets
from headprune.config.options import Bootstrap
from headprune.evaluation.significance import paired_bootstrap
from headprune.experiments.language_heads.head_sets import GENERAL, random_sets
from headprune.metrics.table import METRICS


def closed_set_conditions(sets: HeadSets, layout: Layout, examples: int, seed: int) -> dict[Condition, np.ndarray]:
    """Each set closed, and a random control for each size of set."""
    named = {**sets.specific, GENERAL: sets.general}
    conditions = {Condition("lahis", name, len(heads)): gates_closing(heads, layout) for name, heads in named.items()}
    sizes = sorted({len(heads) for heads in named.values()})
    return conditions | {_control(size): random_sets(size, 0, layout, examples, seed) for size in sizes}


def perplexity_ratios(outcomes: Outcomes, options: Bootstrap, seed: int) -> pd.DataFrame:
    """The row `random` closes as many heads as `general`. `random_ratio` is each row's control of its own size."""
    metric = METRICS["perplexity"]
    tallies = {
        condition: metric.tallies(each, outcomes.gold, outcomes.labels)
        for condition, each in outcomes.predicted.items()
    }

    def ratio(condition: Condition) -> np.ndarray:
        pair = np.stack([tallies[UNPRUNED], tallies[condition]], axis=1)
        found = paired_bootstrap(pair, outcomes.groups, lambda sums: np.log(metric.score(sums)), options, seed)
        return np.exp([found[name] for name in ("delta", "ci_low", "ci_high")])

    named = {condition.mask_language: condition for condition in tallies if condition.method == "lahis"}
    named["random"] = _control(named[GENERAL].pruned)
    rows = [
        (name, outcomes.language, *ratio(condition), condition.pruned, *ratio(_control(condition.pruned)))
        for name, condition in named.items()
    ]
    columns = ["heads_of", "language", "ratio", "ci_low", "ci_high", "heads"]
    return pd.DataFrame(rows, columns=[*columns, "random_ratio", "random_low", "random_high"])


def _control(size: int) -> Condition:
    return Condition("random", "", size)
