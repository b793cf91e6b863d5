"""Scores from the loss's gradient at open gates. They measure how much a head matters, but not in which direction."""

import numpy as np

from headprune.games.model_game import ModelGame


def gradient(game: ModelGame, seed: int) -> np.ndarray:
    """Michel et al. (2019): the mean over examples of |dLoss/dgate|, L2-normalised in each layer."""
    importance = np.abs(_slopes(game)).mean(0).reshape(game.layout.shape)
    return importance / np.maximum(np.linalg.norm(importance, axis=1, keepdims=True), 1e-20)


def lahis(game: ModelGame, seed: int) -> np.ndarray:
    """Liu et al. (2025): that mean, times the share of examples whose loss falls as the gate opens further."""
    slopes = _slopes(game)
    return np.abs(slopes).mean(0) * (slopes < 0).mean(0)


def _slopes(game: ModelGame) -> np.ndarray:
    rows = np.arange(len(game.denominators))
    return game.slopes(rows, np.ones((len(rows), game.size)), "loss")
