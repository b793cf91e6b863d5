"""A scale for each head, trained while the weights stay fixed."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch

from headprune.artifacts.masks import Mask
from headprune.config.fitting import TunedGates
from headprune.fitting.folds import hold_out, shuffled_batches
from headprune.fitting.refits import with_rare_labels
from headprune.games.features import masked_answers
from headprune.games.method_input import Fitted, MethodInput
from headprune.games.model_game import ModelGame
from headprune.runtime.progress import progress
from headprune.runtime.streams import Stream

BATCH = 8
GATE_RANGE = (0.0, 3.0)


def tuned_gates(given: MethodInput) -> Fitted:
    """Trains every head's gate on three quarters of the examples, at a rate that falls to zero."""
    game = given.game
    options: TunedGates = given.options
    training, held_out = hold_out(game.groups, given.seed)
    extended, made_up = with_rare_labels(game, training, given.seed)
    random = Stream.GATE_TRAINING.random(given.seed)
    batches = list(islice(shuffled_batches(np.append(training, made_up), BATCH, random), options.steps))
    rates = options.learning_rate * (1 - np.arange(options.steps) / options.steps)
    mask = Mask(train_gates(extended, np.arange(game.size), batches, rates.tolist(), GATE_RANGE), game.identity)
    game.flops = extended.flops
    return Fitted(mask, masked_answers(game, [mask], held_out)[0])


def train_gates(
    game: ModelGame,
    heads: np.ndarray,
    batches: Sequence[np.ndarray],
    rates: Sequence[float],
    limits: tuple[float, float] = (-np.inf, np.inf),
) -> np.ndarray:
    """[layers, heads], after a step of Adam on the gates of `heads` for each batch of rows and its rate."""
    learned, gates = torch.ones(len(heads)), np.ones(game.size, np.float32)
    optimizer = torch.optim.Adam([learned])
    with progress("training gates", len(batches), "step") as bar:
        for rows, rate in zip(batches, rates, strict=True):
            gradients = game.gradients(rows, np.tile(gates, (len(rows), 1)), "loss")  # [rows, all heads]
            learned.grad = torch.tensor(gradients[:, heads].mean(0), dtype=torch.float32)
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()
            gates[heads] = learned.clamp_(*limits).numpy()
            bar.update()
    return gates.reshape(game.layout.shape)
