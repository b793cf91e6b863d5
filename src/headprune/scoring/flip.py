"""Exact marginals with a coalition for each example: run once, then flip one gate at a time."""

import numpy as np
import pandas as pd

from headprune.config.options import Shapley
from headprune.runtime.progress import progress
from headprune.runtime.streams import Stream
from headprune.scoring.intervals import clustered_ratio
from headprune.scoring.sampling import Sampler

FIRST_LOOK = 64
# About three standard errors. So strict that the few looks add almost nothing to an interval's miss rate.
SETTLED_TAIL = 0.00135
# Bounds the time between two chances to save.
_HEADS_PER_PLAY = 48


def flip(sampler: Sampler, options: Shapley, heads: np.ndarray | None = None) -> pd.DataFrame:
    """Rows for `heads` (all by default), indexed by head. Sampling looks at the data each time it has doubled."""
    game, budget = sampler.game, options.samples
    assert budget
    active = sampler.own(np.arange(game.size) if heads is None else np.sort(heads))
    rows, coalitions = sampler.draws(Stream.FLIP, budget)  # [draws], [draws, heads]
    marginals = sampler.ledger.sheet("flip", budget, game.size)  # [draws, heads]
    counts = sampler.counts(coalitions)
    finished, start = [], 0
    with progress("flipping heads", budget * len(active), "flip") as bar:
        while start < budget:
            stop = min(max(2 * start, FIRST_LOOK), budget)
            for batch in game.batches(rows[start:stop]):
                _measure(sampler, start + batch, rows, coalitions, marginals, active)
                bar.update(len(batch) * len(active))
            counted = counts[:stop, active]  # [draws so far, active heads]
            estimate = clustered_ratio(
                marginals[:stop, active] * counted,
                game.denominators[rows[:stop], None] * counted,
                game.groups[rows[:stop]],
                game.resolution,
            )
            table = estimate.columns(counted.sum(0), "exact").set_index(active)
            strict = estimate.margin(SETTLED_TAIL)  # [active heads]
            settled = (np.abs(estimate.value) > strict) & options.bandit & (stop < budget)
            # Stopping favours estimates far from zero, so the bound that faces zero is the one that was cleared.
            table["lower"] = table["lower"].mask(settled & (estimate.value > 0), estimate.value - strict)
            table["upper"] = table["upper"].mask(settled & (estimate.value < 0), estimate.value + strict)
            finished.append(table[settled | (stop == budget)])
            bar.total -= settled.sum() * (budget - stop)
            active, start = active[~settled], stop
    return pd.concat(finished).sort_index()


def _measure(
    sampler: Sampler,
    draws: np.ndarray,
    rows: np.ndarray,
    coalitions: np.ndarray,
    marginals: np.ndarray,
    heads: np.ndarray,
) -> None:
    # From the last head down, so that each flip finds the layers below it as the unflipped run left them.
    missing = heads[np.isnan(marginals[np.ix_(draws, heads)]).any(0)][::-1]
    for start in range(0, len(missing), _HEADS_PER_PLAY):
        flipped = missing[start : start + _HEADS_PER_PLAY]
        gates = np.tile(coalitions[draws], (1 + len(flipped), 1, 1))  # [variants, draws, heads]; variant 0 is unflipped
        gates[1 + np.arange(len(flipped)), :, flipped] ^= True
        with sampler.recording():
            outcomes = sampler.game.play(rows[draws], gates)  # [variants, draws]
            # Flipping an open head closes it, so its marginal is the change with the sign turned.
            signs = np.where(coalitions[np.ix_(draws, flipped)], -1, 1)
            marginals[np.ix_(draws, flipped)] = signs * (outcomes[1:] - outcomes[0]).T
