"""Combines languages' Shapley values. It reads their tables alone, and never runs the model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special, stats

from headprune.artifacts.scores import HeadScores, game_names
from headprune.scoring.intervals import MISS_RATE

_REACH = stats.norm.isf(MISS_RATE / 2)
# Equally likely spreads of a head's true values between languages, in units of their noise: a half-Cauchy prior.
_SPREADS = stats.halfcauchy.ppf((np.arange(200) + 0.5) / 200)


def pooled(languages: Sequence[HeadScores]) -> HeadScores:
    """Each head's mean value. It counts as measured if half of the languages have exact marginals for it."""
    values, measured = np.array([each.values for each in languages]), np.mean([each.measured for each in languages], 0)
    error = _error(languages, np.full(len(languages), 1 / len(languages)))
    samples = np.sum([each.table["samples"] for each in languages], 0)
    return _scores(languages, "pooled", values.mean(0), error, samples, measured >= 0.5)


def shrunk(languages: Sequence[HeadScores]) -> list[HeadScores]:
    """Each language's values, drawn towards the mean as far as their distance from it looks like noise."""
    count, shared = len(languages), pooled(languages)
    distances = np.array([each.values for each in languages]) - shared.values  # [languages, heads]
    noise = np.array([_error(languages, weights) ** 2 for weights in np.eye(count) - 1 / count]) + 1e-18
    spreads = (_SPREADS**2)[:, None, None] * np.median(noise, axis=0)  # [spreads, 1, heads], as variances
    # The distances sum to zero, so they are worth one language less than their number.
    fits = stats.norm.logpdf(distances, scale=np.sqrt(spreads + noise)).sum(1, keepdims=True) * (count - 1) / count
    belief, kept = special.softmax(fits, axis=0), spreads / (spreads + noise)
    own = (belief * kept * distances).sum(0)  # [languages, heads]
    variance = (belief * (kept * noise + (kept * distances - own) ** 2)).sum(0) + _own_error(shared) ** 2
    return [
        _scores(
            languages,
            "shrunk",
            shared.values + part,
            np.sqrt(doubt),
            each.table["samples"].to_numpy(),
            each.measured | shared.measured,
        )
        for each, part, doubt in zip(languages, own, variance, strict=True)
    ]


def _error(languages: Sequence[HeadScores], weights: np.ndarray) -> np.ndarray:
    """The standard error of a weighted sum of the languages' values, clustered by the examples' rows.

    Rows that are translations of each other err together. For unrelated rows the products average out.
    """
    errors = np.array([_own_error(each) for each in languages])  # [languages, heads]
    known = [each.shares for each in languages if each.shares is not None]
    if len(known) < len(languages):
        # A table that lacks its shares may err together with any other.
        return np.abs(weights) @ errors
    examples = max(shares.shape[1] for shares in known)
    shares = np.array([np.pad(each, ((0, 0), (0, examples - each.shape[1]))) for each in known], dtype=float)
    unshared = np.maximum(errors**2 - (shares**2).sum(2), 0)
    return np.sqrt((np.tensordot(weights, shares, 1) ** 2).sum(1) + weights**2 @ unshared)


def _own_error(scores: HeadScores) -> np.ndarray:
    """From the nearer bound, since stopping widens the other. A head without samples is off by the whole metric."""
    reach = np.minimum(scores.table["upper"] - scores.values, scores.values - scores.table["lower"])
    return np.minimum(np.asarray(reach) / _REACH, 1)


def _scores(
    languages: Sequence[HeadScores],
    method: str,
    value: np.ndarray,
    error: np.ndarray,
    samples: np.ndarray,
    measured: np.ndarray,
) -> HeadScores:
    columns = {"value": value, "lower": value - _REACH * error, "upper": value + _REACH * error, "samples": samples}
    is_smooth = all(each.is_smooth for each in languages)
    table = pd.DataFrame({**columns, "source": "slope" if is_smooth else np.where(measured, "exact", "screen")})
    table["game"] = game_names(table["source"])
    return HeadScores.of(table, languages[0].model, method, {"languages": len(languages)})
