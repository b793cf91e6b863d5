"""A scale for each head, trained while the weights stay fixed."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch

from headprune.artifacts.masks import Mask
from headprune.config.blocks import TunedGates
from headprune.data.subsets import hold_out
from headprune.engines.features import masked_answers
from headprune.engines.method_input import Fitted, MethodInput
from headprune.engines.model_game import ModelGame
from headprune.streams import Stream
from headprune.training.loop import Learner, train
from headprune.training.refits import with_rare_labels

BATCH = 8
_GATE_RANGE = (0.0, 3.0)


def tuned_gates(given: MethodInput) -> Fitted:
    """Trains every head's gate on three quarters of the examples, at a rate that falls to zero."""
    game = given.game
    settings: TunedGates = given.settings
    training, held_out = hold_out(game.groups, given.seed)
    extended, made_up = with_rare_labels(game, training, given.seed)
    random = Stream.GATE_TRAINING.random(given.seed)
    rows = np.append(training, made_up)
    batches = [rows[places] for places in islice(_passes(len(rows), random), settings.steps)]
    learner = GateLearner(extended, np.arange(game.size), settings.learning_rate, _GATE_RANGE)
    train(learner, batches, lambda step: 1 - step / settings.steps, given.seed)
    mask = Mask(learner.gates, game.identity)
    game.flops = extended.flops
    return Fitted(mask, masked_answers(game, [mask], held_out)[0])


def _passes(count: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Endless batches, with each example once per pass. The packed engine needs no sorting by length."""
    while True:
        yield from np.array_split(random.permutation(count), max(1, count // BATCH))


class GateLearner(Learner):
    """Adam on the gates of some `heads`, given by flat index, with the gradients of the game's loss."""

    title = "training gates"

    def __init__(
        self, game: ModelGame, heads: np.ndarray, rate: float, limits: tuple[float, float] = (-np.inf, np.inf)
    ) -> None:
        self._game, self._heads, self._limits = game, heads, limits
        self._learned = torch.ones(len(heads))
        self.optimizer = torch.optim.Adam([{"params": [self._learned], "peak": rate}])

    @property
    def gates(self) -> np.ndarray:
        """[layers, heads]."""
        gates = np.ones(self._game.size, np.float32)
        gates[self._heads] = self._learned.numpy()
        return gates.reshape(self._game.layout.shape)

    def backward(self, rows: np.ndarray) -> None:
        gradients = self._game.gradients(rows, np.tile(self.gates.ravel(), (len(rows), 1)), "loss")  # [rows, heads]
        self._learned.grad = torch.tensor(gradients[:, self._heads].mean(0), dtype=torch.float32)

    def after_step(self, finished: int, rows: np.ndarray) -> None:
        self._learned.clamp_(*self._limits)
