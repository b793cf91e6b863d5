"""LAHIS's soft mask: a few gates learn from the loss, while the weights stay fixed."""

import numpy as np

from headprune.artifacts.masks import Mask
from headprune.config.experiments import SoftMask
from headprune.engines.method_input import Fitted, MethodInput
from headprune.streams import Stream
from headprune.training.loop import train
from headprune.training.tuned_gates import GateLearner


def soft_mask(given: MethodInput) -> Fitted:
    """Trains the gates of the ranking's highest heads."""
    assert given.ranking
    return _trained(given, given.ranking.values)


def random_soft_mask(given: MethodInput) -> Fitted:
    """The control: trains the gates of as many random heads."""
    return _trained(given, Stream.SOFT_MASK_CONTROL.random(given.seed).random(given.game.size))


def _trained(given: MethodInput, values: np.ndarray) -> Fitted:
    game = given.game
    settings: SoftMask = given.settings
    heads = np.argsort(-values, kind="stable")[: settings.gates]
    random = Stream.GATE_TRAINING.random(given.seed)
    order = np.concatenate([random.permutation(len(game.corpus)) for _ in range(settings.epochs)])
    learner = GateLearner(game, heads, settings.learning_rate)
    train(learner, list(order[:, None]), lambda _: 1, given.seed)
    return Fitted(Mask(learner.gates, game.identity, {"trained": heads.tolist()}))
