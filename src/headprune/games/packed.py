"""The fast engine for post-norm encoders: no padding, fused products, and no layer computed twice."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers.activations import ACT2FN

from headprune.games.dense import Dense
from headprune.games.packing import Run, pack
from headprune.games.relative import RelativeBias
from headprune.models.anatomy import layers_of
from headprune.models.corpus import Corpus, Slots
from headprune.models.families import family_of


class PackedEngine:
    def __init__(self, model: PreTrainedModel, dtype: torch.dtype) -> None:
        self.model, self.dtype = model, dtype
        self.pads = model.device.type != "cpu"
        self.flops = 0
        self._layers = [_Layer(model, layer, dtype, self._count) for layer in layers_of(model)]

    @staticmethod
    def covers(model: PreTrainedModel) -> bool:
        config = model.config
        if family_of(config.model_type).block is None or getattr(config, "is_decoder", False):
            return False
        return config.model_type != "deberta-v2" or RelativeBias.covers(config)

    def logits(
        self, corpus: Corpus, rows: np.ndarray, slots: Slots, gates: Tensor, restarts: list[int]
    ) -> Iterator[Tensor]:
        """[slots, labels] for each variant of `gates`, which equals the one before in the layers below its restart."""
        batch = pack(corpus, rows, slots, self.model.base_model.embeddings, self.dtype, self.pads)
        last = len(self._layers) - 1
        # Each layer's input, and its heads' outputs before gating, under the latest variant.
        kept = {0: (batch.hidden, self._layers[0].attend(batch.hidden, batch.runs))}
        for variant, restart in zip(gates, restarts, strict=True):  # variant: [examples, layers, heads]
            for index in range(restart, last):
                hidden = self._layers[index].mix(*kept[index], variant[batch.owners, index])
                kept[index + 1] = hidden, self._layers[index + 1].attend(hidden, batch.runs)
            # Nothing attends to the last layer's output, so only the slots need it.
            hidden, context = (state[batch.slot_rows] for state in kept[last])
            hidden = self._layers[last].mix(hidden, context, variant[batch.owners[batch.slot_rows], last])
            yield self._read(hidden[: len(slots.gold)].to(self.model.dtype), corpus.task.per_token).float()

    def _read(self, hidden: Tensor, per_token: bool) -> Tensor:
        block = family_of(self.model.config.model_type).block
        assert block
        return self.model.classifier(hidden) if per_token else block.read_text(self.model, hidden[:, None])

    def _count(self, flops: int) -> None:
        self.flops += flops


class _Layer:
    def __init__(
        self, model: PreTrainedModel, layer: nn.Module, dtype: torch.dtype, count: Callable[[int], None]
    ) -> None:
        config, part = model.config, layer.get_submodule
        family = family_of(config.model_type)
        assert (block := family.block)

        def dense(*paths: str) -> Dense:
            weights, biases = ([layer.get_parameter(f"{path}.{name}") for path in paths] for name in ("weight", "bias"))
            return Dense(torch.cat(weights) if len(paths) > 1 else weights[0], torch.cat(biases), dtype, count)

        self._heads, self._count = config.num_attention_heads, count
        self._query_key_value, self._project = dense(*block.query_key_value), dense(family.output_projection)
        self._expand, self._contract = dense(block.expand), dense(block.contract)
        self._attention_norm, self._output_norm = (
            _norm(part(block.attention_norm), dtype),
            _norm(part(block.output_norm), dtype),
        )
        activation = getattr(config, block.activation_key)
        self._activation = None if activation == "gelu" else ACT2FN[activation]
        self._relative = None
        if config.model_type == "deberta-v2":
            self._relative = RelativeBias(model.base_model.encoder, part("attention.self"), dtype, count)

    def attend(self, hidden: Tensor, runs: list[Run]) -> Tensor:
        """From [rows, hidden] to each head's output, [rows, heads, width]."""
        projected = self._query_key_value(hidden).split([run.examples * run.length for run in runs])
        outputs = []
        for run, rows in zip(runs, projected, strict=True):
            query, key, value = (
                each.transpose(1, 2) for each in rows.view(run.examples, run.length, 3, self._heads, -1).unbind(2)
            )
            bias, scale = run.key_bias, None
            if self._relative:
                bias, scale = self._relative(query, key), self._relative.scale
                bias = bias if run.key_bias is None else bias + run.key_bias
            output = functional.scaled_dot_product_attention(query, key, value, bias, scale=scale)
            outputs.append(output.transpose(1, 2).flatten(0, 1))
            self._count((3 if hidden.requires_grad else 1) * 4 * query.numel() * run.length)
        return torch.cat(outputs)

    def mix(self, hidden: Tensor, context: Tensor, gates: Tensor) -> Tensor:
        """The rest of the layer, from the gates [rows, heads] on."""
        context = (context * gates.to(context.dtype)[:, :, None]).flatten(1)
        hidden = self._attention_norm(self._project(context, plus=hidden))
        inner = self._activation(self._expand(hidden)) if self._activation else self._expand(hidden, gelu=True)
        return self._output_norm(self._contract(inner, plus=hidden))


def _norm(norm: nn.Module, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    assert isinstance(norm, nn.LayerNorm)
    # A CPU takes fp32 parameters with bf16 rows, which keeps the outlier dimensions' scales exact.
    weight, bias = (each.to(torch.float32 if each.is_cpu else dtype) for each in (norm.weight, norm.bias))
    return lambda rows: functional.layer_norm(rows, norm.normalized_shape, weight, bias, norm.eps)
