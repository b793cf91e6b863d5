"""LAHIS's soft mask: a few gates learn from the loss, while the weights stay fixed."""

import numpy as np
import torch

from headprune.artifacts.masks import Mask
from headprune.config.experiments import SoftMask
from headprune.games.method_input import MethodInput
from headprune.runtime.progress import progress
from headprune.runtime.streams import Stream


def soft_mask(given: MethodInput) -> Mask:
    """Trains the gates of the ranking's highest heads."""
    assert given.ranking
    return _trained(given, given.ranking.values)


def random_soft_mask(given: MethodInput) -> Mask:
    """The control: trains the gates of as many random heads."""
    return _trained(given, Stream.SOFT_MASK_CONTROL.random(given.seed).random(given.game.size))


def _trained(given: MethodInput, values: np.ndarray) -> Mask:
    game = given.game
    options: SoftMask = given.options
    heads = np.argsort(-values, kind="stable")[: options.gates]
    learned = torch.ones(len(heads))
    optimizer = torch.optim.Adam([learned], lr=options.learning_rate)
    random = Stream.GATE_TRAINING.random(given.seed)
    order = np.concatenate([random.permutation(len(game.corpus)) for _ in range(options.epochs)])
    gates = np.ones((1, game.size), np.float32)
    with progress("training gates", len(order), "step") as bar:
        for row in order:
            learned.grad = torch.tensor(game.gradients(np.array([row]), gates, "loss")[0, heads], dtype=torch.float32)
            optimizer.step()
            gates[0, heads] = learned.numpy()
            bar.update()
    return Mask(gates.reshape(game.layout.shape), game.identity, {"trained": heads.tolist()})
