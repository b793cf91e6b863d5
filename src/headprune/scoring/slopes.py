"""Values of a smooth stand-in for the metric, from one backward pass for each draw."""

import numpy as np
import pandas as pd

from headprune.config.blocks import Shapley
from headprune.progress import progress
from headprune.scoring.intervals import clustered_ratio, with_fixed_error
from headprune.scoring.sampling import Sampler
from headprune.streams import Stream


def smooth(sampler: Sampler, settings: Shapley) -> pd.DataFrame:
    """A row for every head, by which it may be closed."""
    assert settings.samples
    return screen(sampler, settings.samples).assign(source="slope")


def screen(sampler: Sampler, samples: int) -> pd.DataFrame:
    """The trapezoid estimate of each marginal: the mean of the smooth metric's gradients at the gate's two ends."""
    game = sampler.game
    rows, coalitions = sampler.draws(Stream.SCREEN, samples)  # [draws], [draws, heads]
    gradients = sampler.state.measurements("screen", samples, game.size)  # [draws, heads]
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
    ratio = gradients * weights, denominators * weights
    estimate = clustered_ratio(*ratio, game.groups[rows], resolution=0)
    return with_fixed_error(estimate, *ratio, rows).columns(counts.sum(0), "screen")
