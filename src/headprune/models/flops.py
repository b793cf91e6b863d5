"""Counts the matrix products of a stock model as it runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from headprune.models.anatomy import output_projections
from headprune.models.hooks import Hooks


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
