"""Foresee every flip from one backward pass, and run the exact flips mostly where the forecast is in doubt.

A marginal d is replaced by p + (d - p) / π where its flip ran, and by p elsewhere. p is the forecast and π the chance
of running the flip, so the mean is d's, however poor the forecast. Only the weight 1 / π has a cap, which grows with
the number of draws.
"""

from typing import cast

import numpy as np
import pandas as pd
from scipy import stats

from headprune.config.blocks import Shapley
from headprune.engines.game import MarginGame
from headprune.scoring.sampling import Sampler, sample_until_settled
from headprune.streams import Stream

_FIRST_ROUND = 256
# A head that surely costs less than this share of the answers is sampled no further.
_NEGLIGIBLE = 0.005
# How far a flip lands from the slope's forecast: a heavy-tailed error, whose scale grows with the head's own slope,
# with those of its layer, and with the layers above it. Fitted on XLM-R base and German XNLI dev pairs.
_OWN_SLOPE, _LAYER_SLOPE, _TAIL_DEGREES = 0.5, 0.1, 2
_EAGERNESS, _LEAST_CHANCE = 0.8, 0.01
# In layers: the last one is rerun for a single token.
_LAST_LAYER_COST = 0.05
# A change that the forecast missed counts several times, so the interval imagines such a one.
_IMAGINED_CHANGE = 2.0
# The most that one such change may move a value.
_LARGEST_STEP = 0.01


def guided(sampler: Sampler, settings: Shapley) -> pd.DataFrame:
    """Rows for the sampler's own heads, indexed by head."""
    assert settings.samples
    draws = _Draws(sampler, settings.samples)
    heads = sampler.own(np.arange(sampler.game.size))
    return sample_until_settled(
        sampler,
        draws.rows,
        draws.coalitions,
        heads,
        draws.marginals,
        _FIRST_ROUND,
        settings.bandit,
        _NEGLIGIBLE,
        _IMAGINED_CHANGE,
    )


class _Draws:
    """Whether a flip runs follows from its draw and the seed alone, so a replay makes the same choices."""

    def __init__(self, sampler: Sampler, count: int) -> None:
        self._sampler, self._game, measurements = sampler, cast(MarginGame, sampler.game), sampler.state.measurements
        self.rows, self.coalitions = sampler.draws(Stream.FLIP, count)  # [draws], [draws, heads]
        self._lots = Stream.GUIDED_FLIPS.random(sampler.seed).random(self.coalitions.shape)
        self._margins = measurements("guided-margin", count, 1)
        self._slopes, self._flipped = (
            measurements(f"guided-{name}", count, self._game.size) for name in ("slope", "flip")
        )

    def marginals(self, draws: np.ndarray, heads: np.ndarray) -> np.ndarray:
        """[draws, heads]. Measures what the state lacks."""
        if not len(heads):
            return np.empty((len(draws), 0))
        if np.isnan(self._margins[draws]).any() or self._due(draws, heads).any():
            self._measure(draws, heads)
        forecast, chance = self._forecast(draws)
        surprise = np.where(self._lots[draws] < chance, (self._flipped[draws] > 0) - forecast, 0)
        weight = np.minimum(1 / chance, max(_LARGEST_STEP * len(self.rows), 1))
        change = forecast + surprise * weight - (self._margins[draws] > 0)
        # Flipping an open head closes it, so its marginal is the change with the sign turned.
        signs = np.where(self.coalitions[draws], -1, 1)
        return (signs * change * self._game.denominators[self.rows[draws], None])[:, heads]

    def _measure(self, draws: np.ndarray, heads: np.ndarray) -> None:
        def choose(places: np.ndarray, margins: np.ndarray, slopes: np.ndarray) -> np.ndarray:
            # What is stored stands: a GPU may not give the same digits twice.
            new = np.isnan(self._margins[draws[places], 0])
            self._slopes[draws[places][new]], self._margins[draws[places][new], 0] = slopes[new], margins[new]
            return self._due(draws[places], heads)

        with self._sampler.recording():
            found = self._game.flipped_margins(self.rows[draws], self.coalitions[draws], choose)
            self._flipped[draws] = np.where(np.isnan(found), self._flipped[draws], found)

    def _due(self, draws: np.ndarray, heads: np.ndarray) -> np.ndarray:
        """[draws, all heads]: the flips of `heads` that are drawn, and have not run."""
        drawn = (self._lots[draws] < self._forecast(draws)[1]) & self._sampler.counts(self.coalitions[draws])
        return drawn & np.isnan(self._flipped[draws]) & np.isin(np.arange(self._game.size), heads)

    def _forecast(self, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each flip [draws, heads]: how likely the answer is right afterwards, and the chance of running it."""
        layers, width = self._game.layout.shape
        slopes = self._slopes[draws].astype(float)
        in_layer = np.sqrt((slopes**2).reshape(len(draws), layers, width).mean(2)).repeat(width, axis=1)
        above = np.arange(layers)[::-1].repeat(width)  # [heads]
        scale = (_OWN_SLOPE * np.abs(slopes) + _LAYER_SLOPE * in_layer) * (above + 1) / layers + 1e-12
        landing = self._margins[draws] + np.where(self.coalitions[draws], -slopes, slopes)
        right = stats.t.cdf(landing / scale, _TAIL_DEGREES)
        # The least variance for its cost comes from chances in proportion to doubt ÷ √cost (Neyman's allocation).
        doubt = np.hypot(_EAGERNESS * np.sqrt(right * (1 - right)), _LEAST_CHANCE)
        return right, np.minimum(doubt / np.sqrt((above + _LAST_LAYER_COST) / layers), 1)
