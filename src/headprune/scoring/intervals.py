"""Means of marginals, and 90% intervals for them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse, stats

MISS_RATE = 0.1


@dataclass(frozen=True)
class Estimate:
    value: np.ndarray
    error: np.ndarray
    """The standard error."""
    degrees: np.ndarray
    """Of freedom."""
    shares: np.ndarray | None = None
    """[groups, heads]: each group's part in the error. Their products give the covariance with another estimate."""
    fixed_error: np.ndarray | None = None
    """The standard error from the choice of coalitions alone, where the draws can tell it apart."""

    def margin(self, tail: float) -> np.ndarray:
        """The distance to a bound that the truth passes with the chance `tail`."""
        return stats.t.isf(tail, self.degrees) * self.error

    def columns(self, samples: np.ndarray | int, source: str) -> pd.DataFrame:
        """The columns of a score table."""
        margin = self.margin(MISS_RATE / 2)
        bounds = {"lower": self.value - margin, "upper": self.value + margin}
        fixed = margin if self.fixed_error is None else stats.t.isf(MISS_RATE / 2, self.degrees) * self.fixed_error
        bounds["upper_fixed"] = self.value + fixed
        table = pd.DataFrame({"value": self.value, **bounds, "samples": samples, "source": source})
        return table if self.shares is None else table.assign(shares=list(self.shares.T))


def clustered_ratio(
    numerators: np.ndarray, denominators: np.ndarray, groups: np.ndarray, resolution: float
) -> Estimate:
    """sum(numerators) / sum(denominators) for each column, with errors that treat the rows of a group as one."""
    # numerators and denominators: [draws, heads]; groups: [draws]
    membership = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    above, below = membership @ numerators.astype(float), membership @ denominators.astype(float)  # [groups, heads]
    clusters = np.count_nonzero(below, axis=0)
    total = np.where(clusters > 0, below.sum(0), 1)
    value = above.sum(0) / total
    degrees = np.maximum(clusters - 1, 1)
    shares = (above - value * below) * np.sqrt(clusters / degrees) / total
    # One imagined extra change keeps a head that has changed nothing yet from looking certain.
    squares = (shares**2).sum(0) + (resolution / total) ** 2
    return Estimate(value, np.where(clusters > 1, np.sqrt(squares), np.inf), degrees, shares)


def with_fixed_error(
    estimate: Estimate, numerators: np.ndarray, denominators: np.ndarray, rows: np.ndarray
) -> Estimate:
    """Adds the error that is left if the dev examples count as fixed, from how each one's draws differ.

    The arrays are those of `clustered_ratio`, and `rows` names each draw's example. That needs two draws of each.
    """
    repeats = np.bincount(rows)
    if repeats.min() < 2:
        return estimate
    membership = sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))))
    residuals = numerators - estimate.value * denominators  # [draws, heads]
    means = membership @ residuals / repeats[:, None]  # [examples, heads]
    squares = (residuals - means[rows]) ** 2 * (repeats / (repeats - 1))[rows, None]
    return replace(estimate, fixed_error=np.sqrt(squares.sum(0)) / np.maximum(denominators.sum(0), 1e-12))


def bernstein_margin(deviation: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Held and Yang's Eq. 4, with a range of 1."""
    log_term = np.log(3 / MISS_RATE)
    return deviation * np.sqrt(2 * log_term / samples) + 3 * log_term / samples
