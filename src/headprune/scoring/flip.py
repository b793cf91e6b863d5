"""Exact marginals by flipping one gate at a time, for all heads or for those that a gradient screen picks."""

import numpy as np
import pandas as pd

from headprune.config.blocks import Shapley
from headprune.scoring.sampling import Sampler, sample_until_settled
from headprune.scoring.slopes import screen
from headprune.streams import Stream

_FIRST_ROUND = 64
# Bounds the time between two chances to save.
_HEADS_PER_PLAY = 48


def flip(sampler: Sampler, settings: Shapley, heads: np.ndarray | None = None) -> pd.DataFrame:
    """Rows for `heads` (all by default), indexed by head."""
    game, budget = sampler.game, settings.samples
    assert budget
    own = sampler.own(np.arange(game.size) if heads is None else np.sort(heads))
    rows, coalitions = sampler.draws(Stream.FLIP, budget)  # [draws], [draws, heads]
    marginals = sampler.state.measurements("flip", budget, game.size)  # [draws, heads]

    def measure(draws: np.ndarray, active: np.ndarray) -> np.ndarray:
        _measure(sampler, draws, rows, coalitions, marginals, active)
        return marginals[np.ix_(draws, active)]

    return sample_until_settled(sampler, rows, coalitions, own, measure, _FIRST_ROUND, settings.bandit)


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


def screened(sampler: Sampler, settings: Shapley) -> pd.DataFrame:
    """A row for every head: exact for the candidates, and the screen's for the rest."""
    table = screen(sampler, settings.screen_samples)
    count = settings.candidate_count(sampler.game.size)
    # Where answers are counted, a head with large, erratic gradients may be harmful whatever their mean. A
    # log-likelihood needs no stand-in, and its most erratic gradients belong to heads that the model needs most.
    bound = "lower" if sampler.game.resolution else "upper"
    exact = flip(sampler, settings, np.argsort(table[bound].to_numpy(), kind="stable")[:count])
    return pd.concat([table.drop(exact.index), exact]).sort_index()
