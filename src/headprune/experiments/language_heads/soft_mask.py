"""LAHIS's soft mask: a few gates learn from the loss, while the weights stay fixed."""

import numpy as np

from headprune.artifacts.masks import Mask
from headprune.config.experiments import SoftMask
from headprune.fitting.tuned_gates import train_gates
from headprune.games.method_input import Fitted, MethodInput
from headprune.runtime.streams import Stream


def soft_mask(given: MethodInput) -> Fitted:
    """Trains the gates of the ranking's highest heads."""
    assert given.ranking
    return _trained(given, given.ranking.values)


def random_soft_mask(given: MethodInput) -> Fitted:
    """The control: trains the gates of as many random heads."""
    return _trained(given, Stream.SOFT_MASK_CONTROL.random(given.seed).random(given.game.size))


def _trained(given: MethodInput, values: np.ndarray) -> Fitted:
    game = given.game
    options: SoftMask = given.options
    heads = np.argsort(-values, kind="stable")[: options.gates]
    random = Stream.GATE_TRAINING.random(given.seed)
    order = np.concatenate([random.permutation(len(game.corpus)) for _ in range(options.epochs)])
    gates = train_gates(game, heads, list(order[:, None]), [options.learning_rate] * len(order))
    return Fitted(Mask(gates, game.identity, {"trained": heads.tolist()}))
