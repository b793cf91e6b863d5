"""Rank all heads by gradients, then measure only those that may be harmful."""

import math

import numpy as np
import pandas as pd

from headprune.config.options import Shapley
from headprune.runtime.progress import progress
from headprune.runtime.streams import Stream
from headprune.scoring.flip import flip
from headprune.scoring.intervals import clustered_ratio
from headprune.scoring.sampling import Sampler


def screened(sampler: Sampler, options: Shapley) -> pd.DataFrame:
    """A row for every head: exact for the candidates, and the screen's for the rest."""
    table = screen(sampler, options.screen_samples)
    count = candidate_count(options, sampler.game.size)
    # Where answers are counted, a head with large, erratic gradients may be harmful whatever their mean. A
    # log-likelihood needs no stand-in, and its most erratic gradients belong to heads that the model needs most.
    bound = "lower" if sampler.game.resolution else "upper"
    exact = flip(sampler, options, np.argsort(table[bound].to_numpy(), kind="stable")[:count])
    return pd.concat([table.drop(exact.index), exact]).sort_index()


def candidate_count(options: Shapley, heads: int) -> int:
    """How many heads get exact marginals."""
    return options.candidates or max(24, math.ceil(heads / 3))


def screen(sampler: Sampler, samples: int) -> pd.DataFrame:
    """The trapezoid estimate of each marginal: the mean of the smooth metric's gradients at the gate's two ends."""
    game = sampler.game
    rows, coalitions = sampler.draws(Stream.SCREEN, samples)  # [draws], [draws, heads]
    gradients = sampler.ledger.sheet("screen", samples, game.size)  # [draws, heads]
    with progress("screening heads", samples, "example") as bar:
        for batch in game.batches(rows):
            if np.isnan(gradients[batch]).any():
                with sampler.recording():
                    gradients[batch] = game.gradients(rows[batch], coalitions[batch], "smooth_metric")
            bar.update(len(batch))
    counts, denominators = sampler.counts(coalitions), game.denominators[rows, None]  # [draws, heads], [draws, 1]
    # Weights under which the draws with a head open, and those with it closed, each make up half.
    ends = [counts & coalitions, counts & ~coalitions]
    weights = sum(end / np.maximum((end * denominators).sum(0), 1e-12) for end in ends)
    estimate = clustered_ratio(gradients * weights, denominators * weights, game.groups[rows], resolution=0)
    return estimate.columns(counts.sum(0), "screen")
