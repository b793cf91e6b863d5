"""A post-norm encoder layer's weights, with only some of its heads and neurons if wanted."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from headprune.models.families import family_of


class Kept(NamedTuple):
    """The indices of the heads and the feed-forward neurons that a layer keeps."""

    heads: Tensor
    neurons: Tensor


class Affine(NamedTuple):
    weight: Tensor
    """[outputs, inputs]"""
    bias: Tensor


@dataclass(frozen=True)
class LayerWeights:
    heads: int
    width: int
    """Of one head."""
    query_key_value: Affine
    """One product gives all three, with the attention's scale already in the queries."""
    scale: float
    project: Affine
    attention_norm: nn.LayerNorm
    expand: Affine
    activation: str
    contract: Affine
    output_norm: nn.LayerNorm


def layer_weights(model: PreTrainedModel, layer: nn.Module, kept: Kept | None = None) -> LayerWeights:
    """Without `kept`, all but the fused queries, keys and values share their memory with the model."""
    family = family_of(model.config.model_type)
    block, heads = family.block, model.config.num_attention_heads
    assert block
    paths = (*block.query_key_value, family.stacks[0].output_projection, block.expand, block.contract)
    query, key, value, project, expand, contract = (_affine(layer.get_submodule(path)) for path in paths)
    width = len(query.weight) // heads
    if kept:
        heads = len(kept.heads)
        columns = (kept.heads[:, None] * width + torch.arange(width, device=kept.heads.device)).flatten()
        query, key, value = (_outputs(each, columns) for each in (query, key, value))
        project, expand = _inputs(project, columns), _outputs(expand, kept.neurons)
        contract = _inputs(contract, kept.neurons)
    # DeBERTa sums three kinds of score.
    scale = width**-0.5 * (3**-0.5 if block.relative_positions else 1)
    fused = Affine(*(torch.cat([query[part] * scale, key[part], value[part]]) for part in (0, 1)))
    first_norm, last_norm = (layer.get_submodule(path) for path in (block.attention_norm, block.output_norm))
    assert isinstance(first_norm, nn.LayerNorm) and isinstance(last_norm, nn.LayerNorm)
    activation = getattr(model.config, block.activation_key)
    return LayerWeights(heads, width, fused, scale, project, first_norm, expand, activation, contract, last_norm)


def _affine(module: nn.Module) -> Affine:
    return Affine(module.get_parameter("weight"), module.get_parameter("bias"))


def _outputs(layer: Affine, kept: Tensor) -> Affine:
    return Affine(layer.weight.index_select(0, kept), layer.bias[kept])


def _inputs(layer: Affine, kept: Tensor) -> Affine:
    return Affine(layer.weight.index_select(1, kept), layer.bias)
