"""Voita et al.'s relevance: each head's share of what its layer's heads contribute to the top logit."""

import numpy as np
import torch

from headprune.games.loading import game_of
from headprune.games.method_input import MethodInput
from headprune.models.corpus import Slots
from headprune.models.families import check_relevance_rules
from headprune.models.relevance import relevance_rules
from headprune.runtime.streams import Stream

# A step takes a backward pass of its own, so an example's steps are sampled.
STEPS_AN_EXAMPLE = 2


def lrp(given: MethodInput) -> np.ndarray:
    """[layers, heads]: the mean share over sampled steps. The rules need the stock layers, so no fast engine."""
    game = given.game
    check_relevance_rules(game.model.config.model_type)
    plain = game_of(game.model, game.corpus, game.dtype, game.batch_tokens, fast=False)
    random = Stream.LRP_STEPS.random(given.seed)

    def top_logit_of_a_step(logits: torch.Tensor, slots: Slots) -> torch.Tensor:
        _, first, counts = np.unique(slots.owners.cpu().numpy(), return_index=True, return_counts=True)
        return logits[torch.from_numpy(first + random.integers(counts))].amax(-1)

    steps = np.array([len(gold) for gold in game.corpus.gold])
    rows = np.repeat(np.arange(len(steps)), np.minimum(steps, STEPS_AN_EXAMPLE))
    with relevance_rules(plain.engine.model):
        # A gate's value is 1, so its gradient is the relevance of the head's outputs.
        relevance = plain.gradients_of(rows, np.ones((len(rows), game.size)), top_logit_of_a_step)
    game.flops += plain.flops
    sizes = np.abs(relevance).reshape(len(rows), *game.layout.shape)  # [steps, layers, heads]
    shares = sizes / np.maximum(sizes.sum(-1, keepdims=True), 1e-20)
    return np.average(shares, axis=0, weights=steps[rows] / np.minimum(steps[rows], STEPS_AN_EXAMPLE))
