"""One post-norm encoder layer on packed rows, split at the gates."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers.activations import ACT2FN

from headprune.engines.dense import Dense
from headprune.engines.packing import LengthGroup
from headprune.models.families import layer_parts


class PackedLayer:
    def __init__(
        self, model: PreTrainedModel, layer: nn.Module, dtype: torch.dtype, count: Callable[[int], None]
    ) -> None:
        parts, part = layer_parts(model.config), layer.get_submodule
        attention, feed_forward = parts.attention, parts.feed_forward
        query, key, value = (_weights(part(path)) for path in attention.inputs[:3])
        self._heads, self._count = model.config.num_attention_heads, count
        # DeBERTa sums three kinds of score.
        scale = (len(query[0]) // self._heads) ** -0.5 * (3**-0.5 if parts.relative_positions else 1)
        self._relative = None
        if parts.relative_positions:
            self._relative = RelativeBias(model.base_model.encoder, part(attention.module), scale, dtype, count)
        # One product gives all three, with the attention's scale already in the queries.
        weight, bias = (torch.cat([query[index] * scale, key[index], value[index]]) for index in (0, 1))
        self._query_key_value = Dense(weight.to(dtype), bias, dtype, count)
        self._rows_by_head = torch.arange(len(weight), device=weight.device).view(3, self._heads, -1)
        self._project, self._expand, self._contract = (
            Dense(*_weights(part(path)), dtype, count)
            for path in (attention.output, feed_forward.inputs[0], feed_forward.output)
        )
        self._attention_norm = _norm(part(attention.norm), dtype)
        self._output_norm = _norm(part(feed_forward.norm), dtype)
        activation = getattr(model.config, parts.activation_key)
        self._activation = None if activation == "gelu" else ACT2FN[activation]

    @property
    def skips_heads(self) -> bool:
        """Whether closed heads are worth leaving out. Prepacking the other heads' weights would cost what it saves."""
        return self._rows_by_head.is_cpu and not self._project.is_prepacked

    def attend(self, hidden: Tensor, groups: list[LengthGroup], heads: Tensor | None = None) -> Tensor:
        """From [rows, hidden] to each head's output, [rows, heads, width]. Given `heads`, the others' are zero."""
        dense = self._query_key_value
        if heads is not None:
            dense = dense.with_outputs(self._rows_by_head[:, heads].flatten())
        width = self._rows_by_head.shape[-1]
        projected = dense(hidden).split([group.examples * group.length for group in groups])
        outputs = []  # each [a group's rows, heads, width]
        for group, rows in zip(groups, projected, strict=True):
            by_head = rows.view(group.examples, group.length, 3, -1, width).permute(2, 0, 3, 1, 4)
            query, key, value = by_head.contiguous()  # each [examples, heads, length, width]
            bias = group.key_bias
            if self._relative:
                relative = self._relative(query, key, heads)
                bias = relative if bias is None else relative + bias
            outputs.append(_attention(query, key, value, bias).transpose(1, 2).flatten(0, 1))
            self._count((3 if hidden.requires_grad else 1) * 4 * query.numel() * group.length)
        context = torch.cat(outputs)
        if heads is None:
            return context
        return context.new_zeros(len(context), self._heads, width).index_copy_(1, heads, context)

    def mix(self, hidden: Tensor, context: Tensor, gates: Tensor, heads: Tensor | None = None) -> Tensor:
        """The rest of the layer, from the gates [rows, heads] on. Given `heads`, all others must be closed."""
        project = self._project
        if heads is not None:
            project = project.with_inputs(self._rows_by_head[0, heads].flatten())
            context = context.index_select(1, heads)
            gates = gates[:, heads]
        context = (context * gates.to(context.dtype)[:, :, None]).flatten(1)  # [rows, heads × width]
        hidden = self._attention_norm(project(context, plus=hidden))  # [rows, hidden]
        inner = self._activation(self._expand(hidden)) if self._activation else self._expand(hidden, gelu=True)
        return self._output_norm(self._contract(inner, plus=hidden))


def _weights(linear: nn.Module) -> tuple[Tensor, Tensor]:
    return linear.get_parameter("weight"), linear.get_parameter("bias")


def _attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
    if not (query.is_cpu and query.dtype == torch.bfloat16):
        return functional.scaled_dot_product_attention(query, key, value, bias, scale=1.0)
    # At sentence lengths, plain products beat the CPU's fused bf16 kernel, and by far in the backward pass.
    scores = query @ key.mT  # [examples, heads, length, length]
    weights = (scores if bias is None else scores + bias).softmax(-1, dtype=torch.float32)  # faster than in bf16
    return weights.to(value.dtype) @ value


def _norm(norm: Any, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    # A CPU takes fp32 parameters with bf16 rows, which keeps the outlier dimensions' scales exact.
    weight, bias = (each.to(torch.float32 if each.is_cpu else dtype) for each in (norm.weight, norm.bias))
    return lambda rows: functional.layer_norm(rows, norm.normalized_shape, weight, bias, norm.eps)


class RelativeBias:
    """Projects the position embeddings once; the stock layer does so again for every batch."""

    def __init__(
        self, encoder: Any, attention: Any, scale: float, dtype: torch.dtype, count: Callable[[int], None]
    ) -> None:
        self._encoder, self._count = encoder, count
        self._span = attention.pos_ebd_size
        self._offsets: dict[int, tuple[slice, Tensor]] = {}
        table = encoder.get_rel_embedding()[: 2 * self._span]
        keys = (attention.key_proj if attention.share_att_key else attention.pos_key_proj)(table)
        # The content's queries arrive scaled; the positions' are scaled here.
        queries = (attention.query_proj if attention.share_att_key else attention.pos_query_proj)(table) * scale
        self._keys, self._queries = (  # [heads, width, offsets]
            each.unflatten(-1, (attention.num_attention_heads, -1)).permute(1, 2, 0).to(dtype)
            for each in (keys, queries)
        )

    @staticmethod
    def covers(config: Any) -> bool:
        """Whether this is the usual DeBERTa. The rest runs on the hook path."""
        return (
            getattr(config, "relative_attention", False)
            and sorted(config.pos_att_type or []) == ["c2p", "p2c"]
            and not getattr(config, "conv_kernel_size", 0)
        )

    def __call__(self, query: Tensor, key: Tensor, heads: Tensor | None) -> Tensor:
        """From [examples, heads, length, width] to [examples, heads, length, length], for all heads or `heads`."""
        used, offsets = self._offsets_for(query.shape[2])
        self._count((2 if query.requires_grad else 1) * 4 * query.numel() * (used.stop - used.start))
        chosen = slice(None) if heads is None else heads
        from_query = (query @ self._keys[chosen, :, used]).gather(-1, offsets.expand(*query.shape[:2], -1, -1))
        from_key = (key @ self._queries[chosen, :, used]).gather(-1, offsets.T.expand(*query.shape[:2], -1, -1))
        return from_query + from_key.mT

    def _offsets_for(self, length: int) -> tuple[slice, Tensor]:
        if length not in self._offsets:
            relative = self._encoder.get_rel_pos(torch.empty(length, 0))[0]
            offsets = (relative + self._span).clamp(0, 2 * self._span - 1)
            first, last = int(offsets.min()), int(offsets.max())
            self._offsets[length] = slice(first, last + 1), (offsets - first).to(self._keys.device)
        return self._offsets[length]
