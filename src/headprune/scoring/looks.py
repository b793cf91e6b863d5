"""Adaptive stopping: look at the marginals each time their number has doubled, and drop the heads that are settled."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from headprune.runtime.progress import progress
from headprune.scoring.intervals import clustered_ratio
from headprune.scoring.sampling import Sampler

# About three standard errors. So strict that the few looks add almost nothing to an interval's miss rate.
SETTLED_TAIL = 0.00135


def sample_until_settled(
    sampler: Sampler,
    rows: np.ndarray,
    coalitions: np.ndarray,
    heads: np.ndarray,
    measure: Callable[[np.ndarray, np.ndarray], np.ndarray],
    first_look: int,
    stops: bool,
    negligible: float = 0.0,
    resolution: float | None = None,
) -> pd.DataFrame:
    """Rows for `heads`, indexed by head. `measure` takes a batch of draws and some heads, and gives their marginals.

    With `stops`, a head is settled once it is surely harmful, or surely costs less than `negligible`.
    """
    game, budget, counts = sampler.game, len(rows), sampler.counts(coalitions)
    marginals = np.zeros(coalitions.shape, np.float32)  # [draws, heads]
    finished, active, start = [], heads, 0
    with progress("flipping heads", budget * len(active), "marginal") as bar:
        while start < budget:
            stop = min(max(2 * start, first_look), budget)
            for batch in game.batches(rows[start:stop]):
                marginals[np.ix_(start + batch, active)] = measure(start + batch, active)
                bar.update(len(batch) * len(active))
            counted = counts[:stop, active]  # [draws so far, active heads]
            estimate = clustered_ratio(
                marginals[:stop, active] * counted,
                game.denominators[rows[:stop], None] * counted,
                game.groups[rows[:stop]],
                resolution or game.resolution,
            )
            table = estimate.columns(counted.sum(0), "exact").set_index(active)
            strict, may_stop = estimate.margin(SETTLED_TAIL), stops and stop < budget  # [active heads]
            harmless = (estimate.value - strict > -negligible) & may_stop
            harmful = (estimate.value + strict < 0) & may_stop
            # Stopping favours estimates far from the line that they cleared, so that side keeps the strict bound.
            table["lower"] = table["lower"].mask(harmless, estimate.value - strict)
            table["upper"] = table["upper"].mask(harmful, estimate.value + strict)
            settled = harmless | harmful
            finished.append(table[settled | (stop == budget)])
            bar.total -= settled.sum() * (budget - stop)
            active, start = active[~settled], stop
    return pd.concat(finished).sort_index()
