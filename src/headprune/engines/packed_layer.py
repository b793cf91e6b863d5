"""One post-norm encoder layer on packed rows, split at the gates."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers.activations import ACT2FN

from headprune.engines.dense import Dense
from headprune.engines.packing import LengthGroup
from headprune.engines.relative import RelativeBias
from headprune.models.families import family_of
from headprune.models.layer_weights import Kept, layer_weights


class PackedLayer:
    def __init__(
        self,
        model: PreTrainedModel,
        layer: nn.Module,
        dtype: torch.dtype,
        count: Callable[[int], None],
        kept: Kept | None = None,
    ) -> None:
        weights, block = layer_weights(model, layer, kept), family_of(model.config.model_type).block
        self._heads, self._width, self._count = weights.heads, weights.width, count
        self._relative = None
        if block and block.relative_positions:
            attention = layer.get_submodule("attention.self")
            self._relative = RelativeBias(model.base_model.encoder, attention, weights.scale, dtype, count)
        fused = weights.query_key_value
        self._query_key_value = Dense(fused.weight.to(dtype), fused.bias, dtype, count)
        self._project, self._expand, self._contract = (
            Dense(*each, dtype, count) for each in (weights.project, weights.expand, weights.contract)
        )
        self._attention_norm = _norm(weights.attention_norm, dtype)
        self._output_norm = _norm(weights.output_norm, dtype)
        self._activation = None if weights.activation == "gelu" else ACT2FN[weights.activation]

    def attend(self, hidden: Tensor, groups: list[LengthGroup]) -> Tensor:
        """From [rows, hidden] to each head's output, [rows, heads, width]."""
        if not self._heads:
            return hidden.new_zeros(len(hidden), 0, self._width)
        projected = self._query_key_value(hidden).split([group.examples * group.length for group in groups])
        outputs = []  # each [a group's rows, heads, width]
        for group, rows in zip(groups, projected, strict=True):
            by_head = rows.view(group.examples, group.length, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
            query, key, value = by_head.contiguous()  # each [examples, heads, length, width]
            bias = group.key_bias
            if self._relative:
                bias = self._relative(query, key) if bias is None else self._relative(query, key) + bias
            outputs.append(_attention(query, key, value, bias).transpose(1, 2).flatten(0, 1))
            self._count((3 if hidden.requires_grad else 1) * 4 * query.numel() * group.length)
        return torch.cat(outputs)

    def mix(self, hidden: Tensor, context: Tensor, gates: Tensor, neurons: Tensor | None = None) -> Tensor:
        """The rest of the layer, from the gates [rows, heads] on. `neurons` has a gate for each neuron."""
        context = (context * gates.to(context.dtype)[:, :, None]).flatten(1)  # [rows, heads × width]
        hidden = self._attention_norm(self._project(context, plus=hidden))  # [rows, hidden]
        inner = self._activation(self._expand(hidden)) if self._activation else self._expand(hidden, gelu=True)
        if neurons is not None:
            inner = inner * neurons.to(inner.dtype)
        return self._output_norm(self._contract(inner, plus=hidden))


def _attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
    if not (query.is_cpu and query.dtype == torch.bfloat16):
        return functional.scaled_dot_product_attention(query, key, value, bias, scale=1.0)
    # At sentence lengths, plain products beat the CPU's fused bf16 kernel, and by far in the backward pass.
    scores = query @ key.mT  # [examples, heads, length, length]
    weights = (scores if bias is None else scores + bias).softmax(-1, dtype=torch.float32)  # faster than in bf16
    return weights.to(value.dtype) @ value


def _norm(norm: nn.LayerNorm, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    # A CPU takes fp32 parameters with bf16 rows, which keeps the outlier dimensions' scales exact.
    weight, bias = (each.to(torch.float32 if each.is_cpu else dtype) for each in (norm.weight, norm.bias))
    return lambda rows: functional.layer_norm(rows, norm.normalized_shape, weight, bias, norm.eps)
