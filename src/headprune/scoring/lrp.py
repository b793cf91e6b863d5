"""Voita et al.'s relevance, as a modified backward pass: under these rules, gradient × value is relevance."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from transformers import PreTrainedModel
from transformers.activations import ACT2CLS

from headprune.engines.loading import game_of
from headprune.engines.method_input import MethodInput
from headprune.models.corpus import Positions
from headprune.models.families import check_relevance_rules
from headprune.models.hooks import Hooks
from headprune.streams import Stream

# A step takes a backward pass of its own, so an example's steps are sampled.
STEPS_AN_EXAMPLE = 2
_ACTIVATION_CLASSES = tuple(entry[0] if isinstance(entry, tuple) else entry for entry in ACT2CLS.values())
_ACTIVATIONS = {functional.gelu, functional.silu, torch.tanh}
# Attention weights, and the scale of an RMS normalisation.
_CONSTANTS = {functional.softmax, torch.softmax, Tensor.softmax, torch.rsqrt}


def lrp(given: MethodInput) -> np.ndarray:
    """[layers, heads]: the mean share over sampled steps. The rules need the stock layers, so no fast engine."""
    game = given.game
    check_relevance_rules(game.model.config.model_type)
    plain = game_of(game.model, game.corpus, game.dtype, game.batch_tokens, fast=False)
    random = Stream.LRP_STEPS.random(given.seed)

    def top_logit_of_a_step(logits: torch.Tensor, positions: Positions) -> torch.Tensor:
        _, first, counts = np.unique(positions.owners.cpu().numpy(), return_index=True, return_counts=True)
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


@contextmanager
def relevance_rules(model: PreTrainedModel) -> Iterator[None]:
    """Only for this thread and this model, and only inside the block."""
    with Hooks() as hooks, _Rules():
        for module in model.modules():
            if isinstance(module, _ACTIVATION_CLASSES):
                hooks.after(module, lambda _, given, output: _passing(given[0], output))
            elif hasattr(module, "wi_0"):
                # A gated feed-forward layer multiplies two branches, which get half each.
                hooks.before(module.get_submodule("wo"), lambda _, given: _halved(given[0]))
        yield


class _Rules(TorchFunctionMode):
    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is functional.layer_norm:
            return _layer_norm(*args, **kwargs)
        if func is functional.scaled_dot_product_attention:
            query, key, value, *rest = args
            settings = {name: each.detach() if isinstance(each, Tensor) else each for name, each in kwargs.items()}
            return func(query.detach(), key.detach(), value, *rest, **settings)
        output = func(*args, **kwargs)
        return output.detach() if func in _CONSTANTS else _passing(args[0], output) if func in _ACTIVATIONS else output


def _layer_norm(
    states: Tensor, shape: Sequence[int], weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    centred = states - states.mean(-1, keepdim=True)
    normal = centred * (centred.square().mean(-1, keepdim=True) + eps).rsqrt().detach()
    return normal * (1 if weight is None else weight) + (0 if bias is None else bias)


def _passing(given: Tensor, output: Tensor) -> Tensor:
    """The identity rule: an activation hands its relevance on unchanged."""
    return given * torch.where(given == 0, 0, output / given).detach()


def _halved(states: Tensor) -> Tensor:
    return (states + states.detach()) / 2
