"""Dropout for training on a CPU, where torch draws each element's random number alone: a quarter of a step's time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from transformers import PreTrainedModel

from headprune.models.attention import eager_attention


@contextmanager
def quick_dropout(model: PreTrainedModel) -> Iterator[None]:
    """Inside the block, dropout on a CPU takes its random bits in bulk."""
    if model.device.type != "cpu":
        yield
        return
    # Fused attention draws its own dropout, the slow way.
    with eager_attention(model), _QuickDropout():
        yield


class _QuickDropout(TorchFunctionMode):
    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return (_dropout if func is functional.dropout else func)(*args, **(kwargs or {}))


def _dropout(states: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    if not training or not 0 < p < 0.99:
        return functional.dropout(states, p, training, inplace)
    # One 64-bit draw serves four elements.
    bits = torch.empty(-(-states.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    kept = bits.view(torch.int16)[: states.numel()].view(states.shape) >= round((p - 0.5) * 2**16)
    return states * kept.view(torch.uint8).to(states.dtype).div_(1 - p)
