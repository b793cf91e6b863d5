"""Gates on a stock model: a hook scales each head's output just before the attention output projection."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import nn
from transformers import PreTrainedModel

from headprune.errors import InputError
from headprune.models.anatomy import output_projections


@contextmanager
def gated(model: PreTrainedModel, gates: torch.Tensor) -> Iterator[None]:
    """`gates` is [layers, heads], or [examples, layers, heads] for one mask a row. Gradients flow into it."""
    per_example = gates if gates.ndim == 3 else gates[None]
    with ExitStack() as hooks:
        for layer, projection in enumerate(output_projections(model)):
            hook = partial(_scale_heads, per_example[:, layer], gates.ndim == 3)
            hooks.callback(projection.register_forward_pre_hook(hook).remove)
        yield


def _scale_heads(
    gates: torch.Tensor, per_example: bool, _: nn.Module, inputs: tuple[torch.Tensor, ...]
) -> tuple[torch.Tensor, ...]:
    context, *rest = inputs  # [examples, tokens, heads × width]
    if per_example and len(gates) != len(context):
        raise InputError(
            f"There are {len(gates)} masks for a batch of {len(context)} rows. Give one mask for each row."
        )
    by_head = context.unflatten(-1, (gates.shape[-1], -1))
    return (by_head * gates.to(context)[:, None, :, None]).flatten(-2), *rest
