"""Architectures without a row of their own, whose parts a user names."""

from typing import Any

import torch
from torch import nn
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from headprune.errors import InputError
from headprune.models.adapters import unwrapped
from headprune.models.anatomy import layout_of, output_projections, text_config
from headprune.models.families import DECLARED, FAMILIES, Family, Stack
from headprune.models.gates import gated
from headprune.models.hooks import Hooks, private_copy


def declare_architecture(model: PreTrainedModel, *, layers: str, output_projection: str) -> None:
    """Make models of this one's type usable in this process, if a probe shows that the named parts are right.

    `layers` is the path from `model.base_model` to its list of layers, and `output_projection` the path from a layer to
    the linear layer that mixes its heads. A type that headprune knows keeps its own paths.
    """
    model = unwrapped(model)
    model_type = model.config.model_type
    if model_type in FAMILIES:
        return
    if model.config.is_encoder_decoder:
        raise InputError(f"'{model_type}' is an encoder-decoder, which cannot be declared. Use a known translator.")
    is_decoder = model.can_generate() or hasattr(model, "score")
    earlier = dict(DECLARED)
    stack = Stack("decoder" if is_decoder else "encoder", layers, output_projection)
    DECLARED[model_type] = Family((stack,), is_declared=True)
    if fault := _fault(private_copy(model).eval()):
        DECLARED.clear()
        DECLARED.update(earlier)
        raise InputError(
            f"architecture: with layers '{layers}' and output_projection '{output_projection}', {fault}. "
            "`print(model.base_model)` shows the paths."
        )


@torch.no_grad()
def _fault(model: PreTrainedModel) -> str | None:
    try:
        projections, layout = output_projections(model), layout_of(model)
    except (AttributeError, TypeError) as error:
        return f"the parts are not found ({error})"
    if not projections or not all(isinstance(each, (nn.Linear, Conv1D)) for each in projections):
        return "not every layer has a linear layer there"
    config, first = text_config(model), projections[0]
    width = getattr(config, "head_dim", None) or config.hidden_size // layout.heads
    weight: torch.Tensor = first.get_parameter("weight")
    # Columns are zeroed below, and this memory is still the user's model's.
    weight.data = weight.data.clone()
    weight = weight.T if isinstance(first, Conv1D) else weight
    if weight.shape != (config.hidden_size, layout.heads * width):
        return f"that layer has the shape {tuple(weight.shape)}, and so does not mix {layout.heads} heads"
    # Two texts that differ in their first token alone.
    tokens = torch.tensor([[5, 7, 8, 9], [6, 7, 8, 9]], device=model.device)
    seen: list[Any] = []
    with Hooks() as hooks:
        hooks.before(first, lambda _, inputs: seen.append(inputs[0]))
        model(tokens)
    if not seen or seen[0].shape != (2, 4, weight.shape[1]):
        return "the model does not call that layer on [examples, tokens, heads × width]"
    if torch.equal(seen[0][0, -1], seen[0][1, -1]):
        return "that layer's input does not depend on other tokens, so it comes before the attention"
    gates = torch.ones(layout.shape, device=model.device)
    gates[0, -1] = 0
    with gated(model, gates):
        closed = model(tokens)[0]
    weight[:, -width:] = 0
    zeroed = model(tokens)[0]
    return None if torch.allclose(closed, zeroed, atol=1e-4, rtol=1e-2) else "closing a head is not zeroing its columns"
