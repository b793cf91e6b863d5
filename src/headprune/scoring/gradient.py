"""Scores from the loss's gradient at open gates. They measure how much a head matters, but not in which direction."""

import numpy as np

from headprune.games.method_input import MethodInput
from headprune.games.model_game import ModelGame


def gradient(given: MethodInput) -> np.ndarray:
    """Michel et al. (2019): the mean over examples of |dLoss/dgate|, L2-normalised in each layer."""
    importance = np.abs(_gradients(given.game)).mean(0).reshape(given.game.layout.shape)  # [layers, heads]
    return importance / np.maximum(np.linalg.norm(importance, axis=1, keepdims=True), 1e-20)


def lahis(given: MethodInput) -> np.ndarray:
    """Liu et al. (2025): that mean, times the share of examples whose loss falls as the gate opens further."""
    gradients = _gradients(given.game)  # [examples, heads]
    return np.abs(gradients).mean(0) * (gradients < 0).mean(0)


def _gradients(game: ModelGame) -> np.ndarray:
    rows = np.arange(len(game.denominators))
    return game.gradients(rows, np.ones((len(rows), game.size)), "loss")
