"""Finds a loaded model's layers, heads and identity through its family's row."""

from typing import Any, cast

import torch
import xxhash
from torch import nn
from transformers import PreTrainedModel

from headprune.artifacts.heads import Layout, ModelIdentity
from headprune.errors import InputError
from headprune.models.adapters import MERGES, active_adapters, weights_in_use
from headprune.models.families import Stack, family_of, layer_parts

_WEIGHT_STRIDE = 97
# T5 and BLOOM have no limit of their own. T5 was trained on this many.
_RELATIVE_POSITIONS = 512
_LONGEST_BY_DEFAULT = 2048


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


def neuron_projections(model: PreTrainedModel) -> list[nn.Linear]:
    """For each layer of an encoder, the projection that mixes its feed-forward neurons."""
    path = layer_parts(model.config).feed_forward.output
    return [cast(nn.Linear, layer.get_submodule(path)) for layer in layers_of(model)]


def output_layer(model: PreTrainedModel) -> nn.Linear:
    """A classifier's last linear layer, which gives the logits."""
    inside, labels = set(model.base_model.modules()), model.config.num_labels
    layers = [each for each in model.modules() if isinstance(each, nn.Linear) and each not in inside]
    if not layers or layers[-1].out_features != labels or model.can_generate():
        raise InputError(f"{type(model).__name__} has no output layer. Load the model with its classification head.")
    return layers[-1]


def input_projection(model: PreTrainedModel) -> nn.Module:
    """What lies between an encoder's embeddings and its first layer."""
    path = layer_parts(model.config).input_projection
    return dict(model.base_model.named_modules()).get(path or "-", nn.Identity())


def text_config(model: PreTrainedModel) -> Any:
    """A multimodal model keeps its text side's sizes apart."""
    return getattr(model.config, "text_config", None) or model.config


def task_logits(model: PreTrainedModel, hidden: torch.Tensor, per_token: bool) -> torch.Tensor:
    """An encoder's stock task head, from the last states [positions, hidden] to [positions, labels]."""
    read_text = layer_parts(model.config).read_text
    assert read_text
    hidden = hidden.to(output_layer(model).weight.dtype)
    return (model.classifier(hidden) if per_token else read_text(model, hidden[:, None])).float()


def layout_of(model: PreTrainedModel) -> Layout:
    """With grouped-query attention, these are the query heads."""
    heads = text_config(model).num_attention_heads
    if getattr(model.config, "decoder_attention_heads", heads) != heads:
        raise InputError(
            "The model's encoder and decoder differ in their heads per layer. Use one where they are equal."
        )
    return Layout(tuple((stack.name, len(layers)) for stack, layers in stack_layers(model)), heads)


def usable_positions(model: PreTrainedModel) -> int:
    """The most tokens that the model can read at once."""
    config, family = text_config(model), family_of(model.config.model_type)
    skipped = config.pad_token_id + 1 if family.positions_follow_padding else 0
    most = getattr(config, "max_position_embeddings", _RELATIVE_POSITIONS)
    # An unknown model may count as RoBERTa does, and then has two more than a round number.
    return most - (most % 8 if family.is_declared else skipped)


def longest_input(model: PreTrainedModel, max_length: int | None) -> int:
    """The most tokens that an example keeps, under the setting `max_length`."""
    return min(max_length or _LONGEST_BY_DEFAULT, usable_positions(model))


def identity_of(model: PreTrainedModel) -> ModelIdentity:
    """A sample of the layers' weights, rounded so that the checkpoint matches itself in fp32, bf16 and fp16.

    Active adapters are a part of it. A model that was loaded with its adapter merged also matches the unmerged one.
    """
    weights = [weight for layer in layers_of(model) for weight in weights_in_use(layer)]
    sample = torch.cat([weight.detach().flatten()[::_WEIGHT_STRIDE].cpu().float() for weight in weights])
    found, adapter = weight_fingerprints(sample), active_adapters(model)
    if (merge := MERGES.get(model)) and merge.after == found:
        found, adapter = (*found, *merge.before), merge.adapter
    return ModelIdentity(model.name_or_path, model.config.model_type, layout_of(model), found, adapter)


def weight_fingerprints(weights: torch.Tensor) -> tuple[str, ...]:
    """One for each way that loading may round the weights."""
    exact = weights.detach().cpu().float()
    roundings = (exact.bfloat16(), exact.half().bfloat16(), exact.bfloat16().half().bfloat16())
    return tuple(
        dict.fromkeys(xxhash.xxh3_64_hexdigest(each.view(torch.int16).numpy().tobytes()) for each in roundings)
    )
