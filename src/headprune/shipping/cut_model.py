"""An encoder without its closed heads and neurons, as a plain module that exports.

Transformers cannot build one: it derives a head's width from the hidden size, and wants equal layers.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers.activations import ACT2FN

from headprune.artifacts.masks import Mask
from headprune.models.anatomy import input_projection, layers_of, neuron_projections, task_logits
from headprune.models.families import block_to_cut
from headprune.models.layer_weights import Affine, Kept, LayerWeights, layer_weights
from headprune.models.masking import fold_mask


class CutEncoder(nn.Module):
    def __init__(self, model: PreTrainedModel, mask: Mask, tokens: Sequence[int] | None, per_token: bool) -> None:
        """Takes `model` apart, which is of no use afterwards. `tokens` are the rows of the embeddings that stay."""
        super().__init__()
        block_to_cut(model.config.model_type)
        fold_mask(model, mask)
        projections = neuron_projections(model)
        neurons = torch.ones(len(projections), projections[0].in_features) if mask.neurons is None else mask.neurons
        kept = [
            Kept(*(torch.as_tensor(row).nonzero()[:, 0] for row in rows))
            for rows in zip(mask.gates, neurons, strict=True)
        ]
        self.layers = nn.ModuleList(
            _CutLayer(layer_weights(model, *pair)) for pair in zip(layers_of(model), kept, strict=True)
        )
        self.embeddings, self.widen = model.base_model.embeddings, input_projection(model)
        if tokens is not None:
            self.embeddings.word_embeddings = _Lookup(self.embeddings.word_embeddings.weight[list(tokens)])
        # For its task head. The exporter keeps only the weights that are used.
        self.stock, self._per_token = model, per_token

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None) -> Tensor:
        segments = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        hidden = self.widen(self.embeddings(input_ids=input_ids, **segments))  # [examples, tokens, hidden]
        key_bias = (1 - attention_mask[:, None, None].to(hidden.dtype)) * -1e9  # [examples, 1, 1, tokens]
        for layer in self.layers:
            hidden = layer(hidden, key_bias)
        return task_logits(self.stock, hidden if self._per_token else hidden[:, 0], self._per_token)


class _CutLayer(nn.Module):
    def __init__(self, weights: LayerWeights) -> None:
        super().__init__()
        self._heads, self._width, self._neurons = weights.heads, weights.width, len(weights.expand.bias)
        self.query_key_value, self.project, self.expand, self.contract = (
            _Linear(each) for each in (weights.query_key_value, weights.project, weights.expand, weights.contract)
        )
        self.attention_norm, self.output_norm = weights.attention_norm, weights.output_norm
        self.activation = ACT2FN[weights.activation]

    def forward(self, hidden: Tensor, key_bias: Tensor) -> Tensor:
        # A part that has lost all its heads or neurons still adds its bias, as it does under gates.
        attended = self.project(self._attend(hidden, key_bias)) if self._heads else self.project.bias
        hidden = self.attention_norm(attended + hidden)
        mixed = self.contract(self.activation(self.expand(hidden))) if self._neurons else self.contract.bias
        return self.output_norm(mixed + hidden)

    def _attend(self, hidden: Tensor, key_bias: Tensor) -> Tensor:
        by_head = self.query_key_value(hidden).unflatten(-1, (3 * self._heads, self._width)).transpose(1, 2)
        query, key, value = by_head.split(self._heads, dim=1)  # each [examples, heads, tokens, width]
        return ((query @ key.transpose(2, 3) + key_bias).softmax(-1) @ value).transpose(1, 2).flatten(2)


class _Linear(nn.Module):
    def __init__(self, layer: Affine) -> None:
        super().__init__()
        # [inputs, outputs], as ONNX's MatMul takes it.
        self.weight, self.bias = (nn.Parameter(each.contiguous(), False) for each in (layer.weight.T, layer.bias))

    def forward(self, states: Tensor) -> Tensor:
        return states @ self.weight + self.bias


class _Lookup(nn.Module):
    """Embeddings, in 16 bits where that loses nothing, as for a model that was pretrained in fp16."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(table.half() if torch.equal(table.half().float(), table) else table, False)

    def forward(self, ids: Tensor) -> Tensor:
        return functional.embedding(ids, self.weight).float()
