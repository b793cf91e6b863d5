"""Layer-wise relevance propagation as a modified backward pass: under these rules, gradient × value is relevance.

Each rule leaves a layer's output as it is, and holds constant whatever makes the layer non-linear. What is left is
linear, where gradient × value shares relevance out by contribution (the z-rule) and conserves it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from transformers import PreTrainedModel
from transformers.activations import ACT2CLS

from headprune.models.hooks import Hooks

_ACTIVATION_CLASSES = tuple(entry[0] if isinstance(entry, tuple) else entry for entry in ACT2CLS.values())
_ACTIVATIONS = {functional.gelu, functional.silu, torch.tanh}
# Attention weights, and the scale of an RMS normalisation.
_CONSTANTS = {functional.softmax, torch.softmax, Tensor.softmax, torch.rsqrt}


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
            options = {name: each.detach() if isinstance(each, Tensor) else each for name, each in kwargs.items()}
            return func(query.detach(), key.detach(), value, *rest, **options)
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
