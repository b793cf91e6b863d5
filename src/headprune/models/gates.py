"""Hooks on a stock model. A head's gate scales its output just before the attention output projection."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial

import torch
from torch import nn
from torch.nn import functional
from transformers import PreTrainedModel

from headprune.errors import InputError
from headprune.models.anatomy import neuron_projections, output_layer, output_projections


def gated(model: PreTrainedModel, gates: torch.Tensor) -> AbstractContextManager[None]:
    """`gates` is [layers, heads], or [examples, layers, heads] for one mask a row. Gradients flow into it."""
    return _scaled_inputs(output_projections(model), gates)


def gated_neurons(model: PreTrainedModel, gates: torch.Tensor) -> AbstractContextManager[None]:
    """The same for an encoder's feed-forward neurons."""
    return _scaled_inputs(neuron_projections(model), gates)


@contextmanager
def changed_output(model: PreTrainedModel, weight: torch.Tensor, bias: torch.Tensor) -> Iterator[None]:
    """Adds [labels, features] and [labels] to the output layer; with a leading axis, one change a row."""

    def hook(_: nn.Module, inputs: tuple[torch.Tensor, ...], logits: torch.Tensor) -> torch.Tensor:
        features = inputs[0].to(weight)  # [examples, features], or [examples, tokens, features]
        if weight.ndim == 2:
            return logits + functional.linear(features, weight, bias).to(logits)
        change = features.view(len(features), -1, features.shape[-1]) @ weight.mT + bias[:, None]
        return logits + change.view_as(logits).to(logits)

    with output_layer(model).register_forward_hook(hook):
        yield


@contextmanager
def output_features(model: PreTrainedModel) -> Iterator[list[torch.Tensor]]:
    """A list that gains the output layer's input at each forward pass."""
    seen: list[torch.Tensor] = []
    with output_layer(model).register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        yield seen


@contextmanager
def _scaled_inputs(projections: Sequence[nn.Module], gates: torch.Tensor) -> Iterator[None]:
    per_example = gates if gates.ndim == 3 else gates[None]
    with ExitStack() as hooks:
        for layer, projection in enumerate(projections):
            hook = partial(_scale, per_example[:, layer], gates.ndim == 3)
            hooks.callback(projection.register_forward_pre_hook(hook).remove)
        yield


def _scale(
    gates: torch.Tensor, per_example: bool, _: nn.Module, inputs: tuple[torch.Tensor, ...]
) -> tuple[torch.Tensor, ...]:
    context, *rest = inputs  # [examples, tokens, gates × width]; a neuron's width is 1
    if per_example and len(gates) != len(context):
        raise InputError(
            f"There are {len(gates)} masks for a batch of {len(context)} rows. Give one mask for each row."
        )
    by_gate = context.unflatten(-1, (gates.shape[-1], -1))
    return (by_gate * gates.to(context)[:, None, :, None]).flatten(-2), *rest
