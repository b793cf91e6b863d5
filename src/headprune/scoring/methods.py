"""The methods that give each head one number. A new one is a new function and row."""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd

from headprune.artifacts.scores import HeadScores
from headprune.games.model_game import ModelGame
from headprune.scoring.confidence import confidence
from headprune.scoring.gradient import gradient, lahis
from headprune.scoring.learned import l0
from headprune.scoring.lrp import lrp

# (game, seed) → a value for each head.
METHODS: dict[str, Callable[[ModelGame, int], np.ndarray]] = {
    "gradient": gradient,
    "lahis": lahis,
    "confidence": confidence,
    "lrp": lrp,
    "l0": l0,
}


def method_scores(method: str, game: ModelGame, seed: int) -> HeadScores:
    started, flops = time.monotonic(), game.flops
    values = METHODS[method](game, seed).ravel().astype(float)
    cost = {"flops": game.flops - flops, "seconds": time.monotonic() - started}
    return HeadScores.of(pd.DataFrame({"value": values}), game.identity, method, cost)
