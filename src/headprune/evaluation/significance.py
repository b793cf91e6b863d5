"""The paired bootstrap, and the table of gains that it gives."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from headprune.artifacts.outcomes import UNPRUNED, Condition, Outcomes
from headprune.config.options import Bootstrap
from headprune.metrics.table import METRICS
from headprune.metrics.text import sacrebleu_p
from headprune.runtime.streams import Stream

SUMMARY_COLUMNS = ["language", "method", "pruned", "baseline", "score", "delta", "ci_low", "ci_high", "p_value"]
_WEIGHTS_PER_CHUNK = 2_000_000


def paired_bootstrap(
    tallies: np.ndarray, groups: np.ndarray, score: Callable[[np.ndarray], np.ndarray], options: Bootstrap, seed: int
) -> dict[str, float]:
    """`tallies` is [examples, conditions, counts]. The first against the mean of the rest, by group."""
    by_group = pd.DataFrame(tallies.reshape(len(tallies), -1)).groupby(groups).sum().to_numpy()

    def gains(sums: np.ndarray) -> np.ndarray:
        scores = score(sums.reshape(len(sums), *tallies.shape[1:]))
        return (scores[:, 1:] - scores[:, :1]).mean(1)

    random, count = Stream.BOOTSTRAP.random(seed), len(by_group)
    chunk = max(1, _WEIGHTS_PER_CHUNK // count)
    resampled = []
    for start in range(0, options.resamples, chunk):
        picks = random.integers(count, size=(min(chunk, options.resamples - start), count))
        weights = np.array([np.bincount(row, minlength=count) for row in picks], dtype=float)
        resampled.append(gains(weights @ by_group))
    deltas = np.concatenate(resampled)
    baseline, delta = float(score(tallies[:, 0].sum(0))), float(gains(by_group.sum(0)[None])[0])
    low, high = np.quantile(deltas, [options.alpha / 2, 1 - options.alpha / 2])
    # The two-sided p that agrees with the percentile interval. One group alone says nothing about chance.
    p_value = 2 * (1 + min((deltas <= 0).sum(), (deltas >= 0).sum())) / (1 + len(deltas)) if count > 1 else 1.0
    figures = (baseline, baseline + delta, delta, low, high, min(p_value, 1.0))
    return dict(zip(SUMMARY_COLUMNS[3:], map(float, figures), strict=True))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment, in the order given."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def summarise(all_outcomes: Iterable[Outcomes], metric: str, options: Bootstrap, seed: int) -> pd.DataFrame:
    """A row for each language and mask. `p_holm` corrects for all the rows of a method."""
    table = pd.DataFrame([row for outcomes in all_outcomes for row in _compare(outcomes, metric, options, seed)])
    table["p_holm"] = table.groupby("method")["p_value"].transform(lambda column: holm(column.to_numpy()))
    columns = [*SUMMARY_COLUMNS, "p_holm", "examples", "mask_language"]
    if metric == "bleu":
        columns.append("p_sacrebleu")
    return table[columns]


def _compare(outcomes: Outcomes, name: str, options: Bootstrap, seed: int) -> Iterable[dict[str, Any]]:
    metric = METRICS[name]
    replicates: dict[Condition, list[np.ndarray]] = defaultdict(list)
    for condition, predicted in outcomes.predicted.items():
        replicates[condition._replace(replicate=0)].append(metric.tallies(predicted, outcomes.gold, outcomes.labels))
    unpruned = replicates.pop(UNPRUNED)
    for condition, tallies in replicates.items():
        figures = paired_bootstrap(np.stack(unpruned + tallies, axis=1), outcomes.groups, metric.score, options, seed)
        if name == "bleu":
            texts = outcomes.predicted[UNPRUNED], outcomes.predicted[condition], outcomes.gold
            figures["p_sacrebleu"] = sacrebleu_p(*texts, outcomes.labels[0]) if len(tallies) == 1 else np.nan
        yield {"language": outcomes.language, "examples": len(outcomes.gold), **condition._asdict(), **figures}
