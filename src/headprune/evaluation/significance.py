"""The paired bootstrap for intervals, the paired permutation test for p-values, and the table of gains."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from headprune.artifacts.outcomes import UNPRUNED, Condition, Outcomes
from headprune.config.blocks import Bootstrap
from headprune.errors import InputError
from headprune.streams import Stream
from headprune.tasks.metrics import METRICS
from headprune.tasks.text_metrics import sacrebleu_p

SUMMARY_COLUMNS = ["language", "method", "pruned", "baseline", "score", "delta", "ci_low", "ci_high", "p_value"]
_WEIGHTS_PER_CHUNK = 2_000_000
# Equal gains that were summed in another order must still count as equal.
_ROUNDING = 1e-7
# From summed counts, on the last axis, to the metric.
Score = Callable[[np.ndarray], np.ndarray]


def paired_bootstrap(
    tallies: np.ndarray, groups: np.ndarray, score: Score, settings: Bootstrap, seed: int
) -> dict[str, float]:
    """`tallies` is [examples, conditions, counts]. The first against the mean of the rest, by group."""
    by_group = _by_group(tallies, groups)

    def gains(sums: np.ndarray) -> np.ndarray:
        scores = score(sums.reshape(len(sums), *tallies.shape[1:]))
        return (scores[:, 1:] - scores[:, :1]).mean(1)

    random, count = Stream.BOOTSTRAP.random(seed), len(by_group)
    resampled = []
    for size in _chunks(settings.resamples, count):
        picks = random.integers(count, size=(size, count))
        weights = np.array([np.bincount(row, minlength=count) for row in picks], dtype=float)
        resampled.append(gains(weights @ by_group))
    baseline, delta = float(score(tallies[:, 0].sum(0))), float(gains(by_group.sum(0)[None])[0])
    low, high = np.quantile(np.concatenate(resampled), [settings.alpha / 2, 1 - settings.alpha / 2]).tolist()
    return {"baseline": baseline, "score": baseline + delta, "delta": delta, "ci_low": low, "ci_high": high}


def permutation_p(tallies: np.ndarray, groups: np.ndarray, score: Score, resamples: int, seed: int) -> float:
    """The two-sided p of that gain, if each group's answers before and after could as well be swapped.

    Unlike the bootstrap's, it holds its level however few answers change. With few, every swap is tried.
    """
    by_group = _by_group(tallies, groups).reshape(-1, *tallies.shape[1:])
    sums, changes = by_group.sum(0), by_group[:, 1:] - by_group[:, :1]
    changes = changes[changes.any((1, 2))]  # [changed groups, conditions - 1, counts]

    def sizes(swapped: np.ndarray) -> np.ndarray:
        moved = np.tensordot(swapped, changes, 1)
        return np.abs((score(sums[1:] - moved) - score(sums[:1] + moved)).mean(1))

    count = len(changes)
    seen = sizes(np.zeros((1, count)))[0] * (1 - _ROUNDING) - _ROUNDING**2
    if 2**count <= resamples:
        return float((sizes((np.arange(2**count)[:, None] >> np.arange(count)) & 1) >= seen).mean())
    random = Stream.SWAPS.random(seed)
    reached = sum((sizes(random.integers(2, size=(size, count))) >= seen).sum() for size in _chunks(resamples, count))
    return float((1 + reached) / (1 + resamples))


def _by_group(tallies: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return pd.DataFrame(tallies.reshape(len(tallies), -1)).groupby(groups).sum().to_numpy()


def _chunks(resamples: int, groups: int) -> list[int]:
    most = max(1, _WEIGHTS_PER_CHUNK // groups)
    return [min(most, resamples - start) for start in range(0, resamples, most)]


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment, in the order given."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def summarise(all_outcomes: Iterable[Outcomes], metric: str, settings: Bootstrap, seed: int) -> pd.DataFrame:
    """A row for each language and mask. `p_holm` corrects for all the rows of a method."""
    rows = [row for outcomes in all_outcomes for row in _compare(outcomes, metric, settings, seed)]
    columns = [*SUMMARY_COLUMNS, "p_holm", "examples", "mask_language"]
    if not rows:
        return pd.DataFrame(columns=[*columns, "metric"])
    table = pd.DataFrame(rows)
    table["p_holm"] = table.groupby("method")["p_value"].transform(lambda column: holm(column.to_numpy()))
    if metric == "bleu":
        columns.append("p_sacrebleu")
    return table[columns].assign(metric=metric)


def _compare(outcomes: Outcomes, name: str, settings: Bootstrap, seed: int) -> Iterable[dict[str, Any]]:
    metric = METRICS[name]
    replicates: dict[Condition, list[np.ndarray]] = defaultdict(list)
    for condition, predicted in outcomes.predicted.items():
        replicates[condition._replace(replicate=0)].append(metric.tallies(predicted, outcomes.gold, outcomes.labels))
    unpruned = replicates.pop(UNPRUNED)
    for condition, tallies in replicates.items():
        pairs = np.stack(unpruned + tallies, axis=1)
        figures = paired_bootstrap(pairs, outcomes.groups, metric.score, settings, seed)
        if not (np.isfinite(pairs).all() and np.isfinite(figures["score"])):
            raise InputError(
                f"{outcomes.language}: the {metric.title} under {condition.method} is not finite, so the model or that "
                "mask gives numbers out of range. Check the checkpoint, and set test_precision: fp32."
            )
        figures["p_value"] = permutation_p(pairs, outcomes.groups, metric.score, settings.resamples, seed)
        if name == "bleu":
            texts = outcomes.predicted[UNPRUNED], outcomes.predicted[condition], outcomes.gold
            figures["p_sacrebleu"] = sacrebleu_p(*texts, outcomes.labels[0]) if len(tallies) == 1 else np.nan
        yield {"language": outcomes.language, "examples": len(outcomes.gold), **condition._asdict(), **figures}
