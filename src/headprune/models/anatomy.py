"""Finds a loaded model's layers, heads and identity through its family's row."""

import torch
import xxhash
from torch import nn
from transformers import PreTrainedModel

from headprune.artifacts.heads import Layout, ModelIdentity
from headprune.errors import InputError
from headprune.models.families import Stack, family_of

_WEIGHT_STRIDE = 97
# T5 has no limit of its own; it was trained on this many.
_RELATIVE_POSITIONS = 512


def stack_layers(model: PreTrainedModel) -> list[tuple[Stack, list[nn.Module]]]:
    """Each kind of attention, with the layers that have it."""
    stacks = family_of(model.config.model_type).stacks
    return [(stack, list(model.base_model.get_submodule(stack.layers))) for stack in stacks]


def layers_of(model: PreTrainedModel) -> list[nn.Module]:
    """Each once, though a decoder's layer may hold two kinds of attention."""
    return list(dict.fromkeys(layer for _, layers in stack_layers(model) for layer in layers))


def output_projections(model: PreTrainedModel) -> list[nn.Module]:
    """One for each row of the gates."""
    return [layer.get_submodule(stack.output_projection) for stack, layers in stack_layers(model) for layer in layers]


def layout_of(model: PreTrainedModel) -> Layout:
    """With grouped-query attention, these are the query heads."""
    heads = model.config.num_attention_heads
    if getattr(model.config, "decoder_attention_heads", heads) != heads:
        raise InputError("The model's encoder and decoder differ in their heads a layer. Use one where they are equal.")
    return Layout(tuple((stack.name, len(layers)) for stack, layers in stack_layers(model)), heads)


def usable_positions(model: PreTrainedModel) -> int:
    """The most tokens that the model can read at once."""
    config = model.config
    skipped = config.pad_token_id + 1 if family_of(config.model_type).positions_follow_padding else 0
    return getattr(config, "max_position_embeddings", _RELATIVE_POSITIONS) - skipped


def identity_of(model: PreTrainedModel) -> ModelIdentity:
    """A sample of the layers' weights, rounded so that the checkpoint matches itself in fp32, bf16 and fp16."""
    named = [pair for layer in layers_of(model) for pair in sorted(layer.named_parameters())]
    sample = torch.cat([weight.detach().flatten()[::_WEIGHT_STRIDE].cpu().float() for _, weight in named])
    roundings = (sample.bfloat16(), sample.half().bfloat16(), sample.bfloat16().half().bfloat16())
    weights = dict.fromkeys(xxhash.xxh3_64_hexdigest(each.view(torch.int16).numpy().tobytes()) for each in roundings)
    return ModelIdentity(model.name_or_path, model.config.model_type, layout_of(model), tuple(weights))
