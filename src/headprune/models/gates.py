"""Hooks on a stock model that gate its heads, read its features or count its FLOPs."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from headprune.errors import InputError
from headprune.models.anatomy import neuron_projections, output_layer, output_projections
from headprune.models.hooks import Hooks


@contextmanager
def gated(
    model: PreTrainedModel,
    gates: torch.Tensor,
    neurons: torch.Tensor | None = None,
    output: tuple[torch.Tensor, torch.Tensor] | None = None,
    weights: Mapping[str, np.ndarray] | None = None,
) -> Iterator[None]:
    """Puts the model under a mask for this thread or task, in place of any that it was under.

    `gates` is [layers, heads], `neurons` [layers, neurons], and `output` what to add to the output layer. With
    a leading axis, each row of the batch has its own. Gradients flow into them. `weights` replace those of their names.
    """
    projections = output_projections(model)
    with Hooks(rivals=projections[0]) as hooks:
        _scale_inputs(hooks, projections, gates)
        if neurons is not None:
            _scale_inputs(hooks, neuron_projections(model), neurons)
        if output:
            hooks.after(output_layer(model), partial(_change_logits, *output))
        for name in {key.rpartition(".")[0] for key in weights or ()}:
            module = model.get_submodule(name)
            hooks.instead(module, partial(_run_instead, _with_weights(module, name, weights or {})))
        if model.training and model.is_gradient_checkpointing:
            # On a GPU, autograd's own threads would recompute the layers, and without the gates.
            hooks.enter_context(torch.autograd.set_multithreading_enabled(False))
        yield


@contextmanager
def output_features(model: PreTrainedModel) -> Iterator[list[torch.Tensor]]:
    """A list that gains the output layer's input at each forward pass."""
    seen: list[torch.Tensor] = []
    with Hooks() as hooks:
        hooks.before(output_layer(model), lambda _, inputs: seen.append(inputs[0]))
        yield seen


def _with_weights(module: nn.Module, name: str, weights: Mapping[str, np.ndarray]) -> nn.Module:
    other = copy.copy(module)
    other._parameters = {
        key: own if own is None else nn.Parameter(torch.tensor(weights[f"{name}.{key}"]).to(own), requires_grad=False)
        for key, own in module._parameters.items()
    }
    return other


def _run_instead(other: nn.Module, _: Any, *inputs: Any) -> Any:
    return type(other).forward(other, *inputs)


def _change_logits(
    weight: torch.Tensor, bias: torch.Tensor, _: nn.Module, inputs: tuple[torch.Tensor, ...], logits: torch.Tensor
) -> torch.Tensor:
    features = inputs[0].to(weight)  # [examples, features], or [examples, tokens, features]
    if weight.ndim == 2:
        return logits + functional.linear(features, weight, bias).to(logits)
    change = features.view(len(features), -1, features.shape[-1]) @ weight.mT + bias[:, None]
    return logits + change.view_as(logits).to(logits)


def _scale_inputs(hooks: Hooks, projections: Sequence[nn.Module], gates: torch.Tensor) -> None:
    per_example = gates if gates.ndim == 3 else gates[None]
    for layer, projection in enumerate(projections):
        hooks.before(projection, partial(_scale, per_example[:, layer], gates.ndim == 3))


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


@contextmanager
def counting(model: PreTrainedModel, count: Callable[[int], None], backward: bool = False) -> Iterator[None]:
    """`backward` adds a backward pass without weight gradients. Attention counts as many keys as there are queries."""
    projections = set(output_projections(model))

    def hook(module: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        states = inputs[0]
        count((2 if backward else 1) * 2 * states.shape[-1] * output.numel())
        if module in projections:
            count((3 if backward else 1) * 4 * states.numel() * states.shape[1])

    with Hooks() as hooks:
        for module in model.modules():
            if isinstance(module, (nn.Linear, Conv1D)):
                hooks.after(module, hook)
        yield
