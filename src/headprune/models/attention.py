"""Attention weights of a stock model."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from transformers import PreTrainedModel

from headprune.models.hooks import private_copy


@contextmanager
def eager_attention(model: PreTrainedModel) -> Iterator[None]:
    """Fused kernels do not return their weights."""
    # T5's stacks hold copies of the config.
    configs = {id(part.config): part.config for part in model.modules() if isinstance(part, PreTrainedModel)}.values()
    before = [config._attn_implementation for config in configs]
    try:
        for config in configs:
            config._attn_implementation = "eager"
        yield
    finally:
        for config, implementation in zip(configs, before, strict=True):
            config._attn_implementation = implementation


def attention_weights(model: PreTrainedModel, inputs: dict[str, torch.Tensor]) -> list[torch.Tensor]:
    """For each stack, [examples, layers × heads, from, to]. Without decoder inputs, only the encoder runs."""
    # A thread that serves this model must not meet another kernel halfway through a pass.
    model = private_copy(model)
    both = "decoder_input_ids" in inputs
    part = model.get_encoder() if model.config.is_encoder_decoder and not both else model.base_model
    with torch.no_grad(), eager_attention(model):
        output = part(**inputs, output_attentions=True)
    stacks = (
        (output.encoder_attentions, output.decoder_attentions, output.cross_attentions)
        if both
        else (output.attentions,)
    )
    return [torch.cat([layer.to(model.device) for layer in layers], dim=1).float() for layers in stacks]
