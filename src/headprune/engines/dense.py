"""A frozen linear layer, laid out once for the fastest matrix product that the device has."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_TYPICAL_ROWS = 1024


class Dense:
    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype, count: Callable[[int], None]) -> None:
        self._source, self._dtype, self._count = weight, dtype, count
        self._bias = None if bias is None else bias.to(dtype)
        self.is_prepacked = _can_prepack(weight.device, dtype)
        self._weight = weight.to(dtype)
        if self.is_prepacked:
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight.contiguous(), _TYPICAL_ROWS)

    def __call__(self, rows: Tensor, *, plus: Tensor | None = None, gelu: bool = False) -> Tensor:
        """The layer's output, with a residual added or GELU applied."""
        if self.is_prepacked and not rows.requires_grad:
            return self.product(rows, plus, gelu)
        output = _Product.apply(rows, self) if rows.requires_grad else self.product(rows)
        return output + plus if plus is not None else functional.gelu(output) if gelu else output

    def product(self, rows: Tensor, plus: Tensor | None = None, gelu: bool = False) -> Tensor:
        """From [rows, inputs] to [rows, outputs], outside autograd. Only a prepacked layer fuses `plus` and `gelu`."""
        self._count(2 * len(rows) * self._source.numel())
        if not self.is_prepacked:
            return functional.linear(rows, self._weight, self._bias)
        fused = torch.ops.mkldnn._linear_pointwise
        if plus is not None:
            return fused.binary(rows, plus, self._weight, self._bias, "add")
        return fused(rows, self._weight, self._bias, "gelu" if gelu else "none", [], "none" if gelu else "")

    def with_outputs(self, kept: Tensor) -> "Dense":
        """The layer that gives only the outputs at the indices `kept`."""
        bias = None if self._bias is None else self._bias[kept]
        return Dense(self._source.index_select(0, kept), bias, self._dtype, self._count)

    def with_inputs(self, kept: Tensor) -> "Dense":
        """The layer that takes only the inputs at the indices `kept`."""
        return Dense(self._source.index_select(1, kept), self._bias, self._dtype, self._count)

    @cached_property
    def transposed(self) -> "Dense":
        return Dense(self._source.T, None, self._dtype, self._count)


class _Product(torch.autograd.Function):
    """Prepacked products have no gradient of their own. The one for the input is a product with the transpose."""

    @staticmethod
    def forward(context: Any, rows: Tensor, layer: Dense) -> Tensor:
        context.layer = layer
        return layer.product(rows)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.layer.transposed.product(gradients[0].contiguous()), None


def _can_prepack(device: torch.device, dtype: torch.dtype) -> bool:
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    if dtype == torch.float32:
        # With AVX2 alone, torch's plain product is about a quarter faster, and needs no copy of the weights.
        return torch.cpu._is_avx512_supported()
    return torch.cpu._is_avx2_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
