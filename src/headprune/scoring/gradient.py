"""The gradient baseline, which measures how much a head matters but not in which direction."""

import time

import numpy as np
import pandas as pd

from headprune.artifacts.scores import HeadScores
from headprune.games.model_game import ModelGame


def gradient_scores(game: ModelGame) -> HeadScores:
    """Michel et al. (2019): the mean over examples of |dLoss/dgate|, L2-normalised in each layer."""
    started, flops = time.monotonic(), game.flops
    rows = np.arange(len(game.denominators))
    importance = np.abs(game.slopes(rows, np.ones((len(rows), game.size)), "loss")).mean(0).reshape(game.layout.shape)
    importance /= np.maximum(np.linalg.norm(importance, axis=1, keepdims=True), 1e-20)
    cost = {"flops": game.flops - flops, "seconds": time.monotonic() - started}
    return HeadScores.of(pd.DataFrame({"value": importance.ravel()}), game.identity, "gradient", cost)
