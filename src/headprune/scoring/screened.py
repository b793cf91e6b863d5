"""Rank all heads by gradients, then measure only those that may be harmful."""

import math

import numpy as np
import pandas as pd

from headprune.config.options import Shapley
from headprune.progress import progress
from headprune.scoring.flip import flip
from headprune.scoring.intervals import clustered_ratio
from headprune.scoring.sampling import Sampler


def screened(sampler: Sampler, options: Shapley) -> pd.DataFrame:
    table = screen(sampler, options.screen_samples)
    count = candidate_count(options, sampler.game.size)
    # Where answers are counted, a head with large, erratic slopes may be harmful whatever their mean. A log-likelihood
    # needs no stand-in, and its most erratic slopes belong to heads that the model cannot do without.
    bound = "lower" if sampler.game.resolution else "upper"
    exact = flip(sampler, options, np.argsort(table[bound].to_numpy(), kind="stable")[:count])
    return pd.concat([table.drop(exact.index), exact]).sort_index()


def candidate_count(options: Shapley, heads: int) -> int:
    return options.candidates or max(24, math.ceil(heads / 3))


def screen(sampler: Sampler, samples: int) -> pd.DataFrame:
    """The trapezoid estimate of each marginal: the mean of the smooth metric's slopes at the gate's two ends."""
    game = sampler.game
    rows, coalitions = sampler.draws("screen", samples)
    slopes = sampler.ledger.sheet("screen", samples, game.size)
    with progress("screening heads", samples, "example") as bar:
        for batch in game.batches(rows):
            if np.isnan(slopes[batch]).any():
                with sampler.recording():
                    slopes[batch] = game.slopes(rows[batch], coalitions[batch], "smooth_metric")
            bar.update(len(batch))
    counts, denominators = sampler.counts(coalitions), game.denominators[rows, None]
    # Weights under which the draws with a head open, and those with it closed, each make up half.
    ends = [counts & coalitions, counts & ~coalitions]
    weights = sum(end / np.maximum((end * denominators).sum(0), 1e-12) for end in ends)
    estimate = clustered_ratio(slopes * weights, denominators * weights, game.groups[rows], resolution=0)
    return estimate.columns(counts.sum(0), "screen")
