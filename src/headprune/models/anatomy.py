"""Finds a loaded model's layers, heads and identity through its family's row."""

import torch
import xxhash
from torch import nn
from transformers import PreTrainedModel

from headprune.artifacts.heads import Layout, ModelIdentity
from headprune.models.families import family_of

_WEIGHT_STRIDE = 97


def layers_of(model: PreTrainedModel) -> list[nn.Module]:
    return list(model.base_model.get_submodule(family_of(model.config.model_type).layers))


def output_projections(model: PreTrainedModel) -> list[nn.Module]:
    path = family_of(model.config.model_type).output_projection
    return [layer.get_submodule(path) for layer in layers_of(model)]


def layout_of(model: PreTrainedModel) -> Layout:
    return Layout((("encoder", len(layers_of(model))),), model.config.num_attention_heads)


def usable_positions(model: PreTrainedModel) -> int:
    config = model.config
    skipped = config.pad_token_id + 1 if family_of(config.model_type).positions_follow_padding else 0
    return config.max_position_embeddings - skipped


def identity_of(model: PreTrainedModel) -> ModelIdentity:
    """A sample of the layers' weights, rounded so that the checkpoint matches itself in fp32, bf16 and fp16."""
    named = [pair for layer in layers_of(model) for pair in sorted(layer.named_parameters())]
    sample = torch.cat([weight.detach().flatten()[::_WEIGHT_STRIDE].cpu().float() for _, weight in named])
    roundings = (sample.bfloat16(), sample.half().bfloat16(), sample.bfloat16().half().bfloat16())
    weights = dict.fromkeys(xxhash.xxh3_64_hexdigest(each.view(torch.int16).numpy().tobytes()) for each in roundings)
    return ModelIdentity(model.name_or_path, model.config.model_type, layout_of(model), tuple(weights))
