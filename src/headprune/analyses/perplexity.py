"""The perplexity matrix: each set of heads closed, on each language's text."""

import numpy as np
import pandas as pd

from headprune.analyses.language_heads import GENERAL, random_sets
from headprune.artifacts.heads import Layout
from headprune.artifacts.masks import closing
from headprune.artifacts.outcomes import UNPRUNED, Outcomes, Run
from headprune.artifacts.records import HeadSets
from headprune.config.options import Bootstrap
from headprune.metrics import METRICS
from headprune.statistics import paired_bootstrap


def closing_runs(sets: HeadSets, layout: Layout, examples: int, seed: int) -> dict[Run, np.ndarray]:
    named = {**sets.specific, GENERAL: sets.general}
    runs = {Run("lahis", name, len(heads)): closing(heads, layout) for name, heads in named.items()}
    sizes = sorted({len(heads) for heads in named.values()})
    return runs | {_control(size): random_sets(size, 0, layout, examples, seed) for size in sizes}


def perplexity_ratios(outcomes: Outcomes, options: Bootstrap, seed: int) -> pd.DataFrame:
    """The row `random` closes as many heads as `general`. `random_ratio` is each row's control of its own size."""
    metric = METRICS["perplexity"]
    tallies = {run: metric.tallies(each, outcomes.gold, outcomes.labels) for run, each in outcomes.predicted.items()}

    def ratio(run: Run) -> np.ndarray:
        pair = np.stack([tallies[UNPRUNED], tallies[run]], axis=1)
        found = paired_bootstrap(pair, outcomes.groups, lambda sums: np.log(metric.score(sums)), options, seed)
        return np.exp([found[name] for name in ("delta", "ci_low", "ci_high")])

    named = {run.mask_language: run for run in tallies if run.method == "lahis"}
    named["random"] = _control(named[GENERAL].pruned)
    rows = [
        (name, outcomes.language, *ratio(run), run.pruned, *ratio(_control(run.pruned))) for name, run in named.items()
    ]
    columns = ["heads_of", "language", "ratio", "ci_low", "ci_high", "heads"]
    return pd.DataFrame(rows, columns=[*columns, "random_ratio", "random_low", "random_high"])


def _control(size: int) -> Run:
    return Run("random", "", size)
