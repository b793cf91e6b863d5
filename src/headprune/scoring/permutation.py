"""Held and Yang's estimator: close heads in random order, with one coalition for the whole dev subset."""

import numpy as np
import pandas as pd

from headprune.config.blocks import Shapley
from headprune.progress import progress
from headprune.scoring.intervals import Estimate, bernstein_margin, clustered_ratio
from headprune.scoring.sampling import Sampler
from headprune.streams import Stream

# Marginals are kept by fold of examples: enough to see how they vary with the examples, and small to store.
_FOLDS = 32


def permutation(sampler: Sampler, settings: Shapley) -> pd.DataFrame:
    """Rows for the sampler's own heads, indexed by head."""
    game = sampler.game
    heads = sampler.own(np.arange(game.size))
    folds = [np.flatnonzero(game.groups % _FOLDS == fold) for fold in range(min(_FOLDS, game.groups.max() + 1))]
    by_fold = np.zeros((len(folds), game.size))  # [folds, heads]: summed marginals
    samples, total, squares = np.zeros((3, game.size))  # each [heads]
    active = np.isin(np.arange(game.size), heads)
    with progress("permuting heads", settings.permutations * len(folds), "fold") as bar:
        for index in range(settings.permutations):
            order = Stream.PERMUTATION.random(sampler.seed, index).permutation(game.size)[
                : game.size - sampler.fewest_open
            ]
            # A settled head keeps its place in the order; it is only no longer measured.
            steps = np.flatnonzero(active[order])
            measurements = sampler.state.measurements(f"permutation-{index}", len(folds), game.size)  # [folds, heads]
            for rows, marginals in zip(folds, measurements, strict=True):
                _measure(sampler, rows, order, steps[np.isnan(marginals[order[steps]])], marginals)
                bar.update()
            seen = order[steps]
            marginal = measurements[:, seen].sum(0, dtype=float) / game.denominators.sum()
            by_fold[:, seen] += measurements[:, seen]
            samples[seen] += 1
            total[seen] += marginal
            squares[seen] += marginal**2
            count = np.maximum(samples, 1)
            value = total / count
            deviation = np.sqrt(np.maximum(squares / count - value**2, 0))
            if settings.bandit:
                active &= value <= bernstein_margin(deviation, count)

    fold_sizes = np.array([game.denominators[rows].sum() for rows in folds])
    examples = clustered_ratio(by_fold, np.outer(fold_sizes, count), np.arange(len(folds)), game.resolution)
    table = _with_order_error(examples, deviation, samples).columns(samples.astype(int), "exact")
    if settings.bounds == "bernstein":
        margin = bernstein_margin(deviation, count)
        table = table.assign(lower=value - margin, upper=value + margin, upper_fixed=value + margin)
    return table.assign(source=np.where(samples > 0, "exact", "unsampled")).loc[heads]


def _measure(sampler: Sampler, rows: np.ndarray, order: np.ndarray, steps: np.ndarray, marginals: np.ndarray) -> None:
    if not len(steps):
        return
    closed_at = np.full(sampler.game.size, len(order))
    closed_at[order] = np.arange(len(order))
    states = np.union1d(steps, steps + 1)  # how many heads are closed, before and after each step
    gates = closed_at >= states[:, None, None]  # [states, 1, heads]
    with sampler.recording():
        outcomes = sampler.game.play(rows, np.broadcast_to(gates, (len(states), len(rows), len(closed_at)))).sum(1)
        before = np.searchsorted(states, steps)
        marginals[order[steps]] = outcomes[before] - outcomes[before + 1]


def _with_order_error(examples: Estimate, deviation: np.ndarray, samples: np.ndarray) -> Estimate:
    """Add the error from the choice of permutations to that from the choice of examples (Welch–Satterthwaite)."""
    degrees = np.maximum(samples - 1, 1)
    orders, folds = deviation**2 / degrees, np.nan_to_num(examples.error, posinf=0) ** 2
    joint = (orders + folds) ** 2 / np.maximum(orders**2 / degrees + folds**2 / examples.degrees, 1e-300)
    error = np.where(samples > 1, np.sqrt(orders + examples.error**2), np.inf)
    fixed_error = np.where(samples > 1, np.sqrt(orders), np.inf)
    return Estimate(examples.value, error, np.maximum(joint, 1), fixed_error=fixed_error)
