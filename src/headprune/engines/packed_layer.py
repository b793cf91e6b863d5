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


class PackedLayer:
    def __init__(
        self, model: PreTrainedModel, layer: nn.Module, dtype: torch.dtype, count: Callable[[int], None]
    ) -> None:
        config, part = model.config, layer.get_submodule
        family = family_of(config.model_type)
        block = family.block
        assert block
        self._heads, self._count = config.num_attention_heads, count
        query, key, value = (_parameters(part(path)) for path in block.query_key_value)
        scale = (len(query[0]) // self._heads) ** -0.5
        self._relative = None
        if config.model_type == "deberta-v2":
            scale *= 3**-0.5
            self._relative = RelativeBias(model.base_model.encoder, part("attention.self"), scale, dtype, count)
        # One product gives all three, with the attention's scale already in the queries.
        weight, bias = (torch.cat([query[index] * scale, key[index], value[index]]) for index in (0, 1))
        self._query_key_value = Dense(weight.to(dtype), bias, dtype, count)
        self._project, self._expand, self._contract = (
            Dense(*_parameters(part(path)), dtype, count)
            for path in (family.stacks[0].output_projection, block.expand, block.contract)
        )
        self._attention_norm = _norm(part(block.attention_norm), dtype)
        self._output_norm = _norm(part(block.output_norm), dtype)
        activation = getattr(config, block.activation_key)
        self._activation = None if activation == "gelu" else ACT2FN[activation]

    def attend(self, hidden: Tensor, groups: list[LengthGroup]) -> Tensor:
        """From [rows, hidden] to each head's output, [rows, heads, width]."""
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

    def mix(self, hidden: Tensor, context: Tensor, gates: Tensor) -> Tensor:
        """The rest of the layer, from the gates [rows, heads] on."""
        context = (context * gates.to(context.dtype)[:, :, None]).flatten(1)  # [rows, heads × width]
        hidden = self._attention_norm(self._project(context, plus=hidden))  # [rows, hidden]
        inner = self._activation(self._expand(hidden)) if self._activation else self._expand(hidden, gelu=True)
        return self._output_norm(self._contract(inner, plus=hidden))


def _attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
    if not (query.is_cpu and query.dtype == torch.bfloat16):
        return functional.scaled_dot_product_attention(query, key, value, bias, scale=1.0)
    # At sentence lengths, plain products beat the CPU's fused bf16 kernel, and by far in the backward pass.
    scores = query @ key.mT  # [examples, heads, length, length]
    weights = (scores if bias is None else scores + bias).softmax(-1, dtype=torch.float32)  # faster than in bf16
    return weights.to(value.dtype) @ value


def _parameters(module: nn.Module) -> tuple[Tensor, Tensor]:
    return module.get_parameter("weight"), module.get_parameter("bias")


def _norm(norm: nn.Module, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    assert isinstance(norm, nn.LayerNorm)
    # A CPU takes fp32 parameters with bf16 rows, which keeps the outlier dimensions' scales exact.
    weight, bias = (each.to(torch.float32 if each.is_cpu else dtype) for each in _parameters(norm))
    return lambda rows: functional.layer_norm(rows, norm.normalized_shape, weight, bias, norm.eps)
