"""Using masks: on a loaded model for a while, or folded into its weights for good."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from headprune.artifacts.files import StrPath
from headprune.artifacts.heads import ModelIdentity
from headprune.artifacts.masks import Mask, checked_gates
from headprune.errors import InputError
from headprune.models.adapters import unwrapped
from headprune.models.anatomy import (
    identity_of,
    layout_of,
    neuron_projections,
    output_layer,
    output_projections,
    weight_fingerprints,
)
from headprune.models.gates import gated

MaskLike: TypeAlias = Mask | StrPath | ArrayLike | torch.Tensor


@contextmanager
def apply_mask(model: PreTrainedModel, mask: MaskLike) -> Iterator[PreTrainedModel]:
    """Put a Transformers model or a `PeftModel` under a mask inside the `with` block, and leave it as it was.

    `mask` is a mask file's path, a `Mask` or a layers × heads array. Only an array is not checked against the weights.
    Only this thread or asyncio task sees the mask, and of nested masks only the innermost.
    """
    stock = unwrapped(model)
    with _applied(stock, checked_masks(stock, [mask]), per_row=False):
        yield model


@contextmanager
def apply_masks(model: PreTrainedModel, masks: Sequence[MaskLike | None]) -> Iterator[PreTrainedModel]:
    """Like `apply_mask`, with one mask for each row of the batch. A row whose mask is None is not gated."""
    if isinstance(masks, str) or not len(masks):
        raise InputError("apply_masks takes a list with a mask for each row. For one mask, use apply_mask.")
    stock = unwrapped(model)
    with _applied(stock, checked_masks(stock, masks), per_row=True):
        yield model


def fold_mask(model: PreTrainedModel, mask: MaskLike) -> None:
    """Scale each projection's columns by their gates, and add the output layer's change. The shape and speed stay."""
    (found,) = checked_masks(model, [mask])
    with torch.no_grad():
        for name, weight in (found.weights or {}).items() if isinstance(found, Mask) else ():
            model.get_parameter(name).copy_(torch.tensor(weight))
        _scale_columns(output_projections(model), _head_gates(model, found))
        if isinstance(found, Mask) and found.neurons is not None:
            _scale_columns(neuron_projections(model), torch.from_numpy(found.neurons))
        if isinstance(found, Mask) and found.output:
            layer = output_layer(model)
            if layer.bias is None:
                raise InputError(
                    f"{type(model).__name__} has no output bias to fold this mask into. Serve it with apply_mask, "
                    "or export a mask of heads."
                )
            for own, change in zip((layer.weight, layer.bias), output_change(model, found), strict=True):
                own += change.to(own)


def checked_masks(model: PreTrainedModel, masks: Sequence[MaskLike | None]) -> list[Mask | torch.Tensor]:
    """Each as a `Mask` that was made for this model, or as bare gates of its shape. None is all open."""
    layout = layout_of(model)
    files = {mask: Mask.load(mask) for mask in {each for each in masks if isinstance(each, (str, os.PathLike))}}
    named = {str(path): mask for path, mask in files.items()}
    named |= {f"mask {row}": mask for row, mask in enumerate(masks) if isinstance(mask, Mask)}
    if named:
        check_owner(model, {name: mask.model for name, mask in named.items()})
    for name, mask in named.items():
        _check_parts(model, name, mask)
    checked: list[Mask | torch.Tensor] = []
    for each in masks:
        found = files[each] if isinstance(each, (str, os.PathLike)) else np.ones(layout.shape) if each is None else each
        if isinstance(found, torch.Tensor):
            # Checked as a copy and used as it is, so that gradients reach it.
            checked_gates(found.detach().float().cpu(), layout, "mask")
        elif not isinstance(found, Mask):
            found = torch.tensor(checked_gates(found, layout, "mask"))
        checked.append(found)
    return checked


def output_change(model: PreTrainedModel, mask: Mask | torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """What the mask adds to the output layer's weight and bias: zeros where it leaves them alone."""
    layer, change = output_layer(model), mask.output if isinstance(mask, Mask) else None
    weight = change.weight if change and change.weight is not None else np.zeros(layer.weight.shape)
    bias = change.bias if change else np.zeros(layer.out_features)
    return _on_device(model, weight), _on_device(model, bias)


def _applied(model: PreTrainedModel, masks: list[Mask | torch.Tensor], per_row: bool) -> AbstractContextManager[None]:
    def joined(parts: Sequence[torch.Tensor]) -> torch.Tensor:
        return torch.stack(list(parts)) if per_row else parts[0]

    given = [mask.neurons if isinstance(mask, Mask) else None for mask in masks]
    neurons = None
    if shapes := [each.shape for each in given if each is not None]:
        neurons = joined([_on_device(model, np.ones(shapes[0]) if each is None else each) for each in given])
    output = None
    if any(isinstance(mask, Mask) and mask.output for mask in masks):
        weights, biases = zip(*(output_change(model, mask) for mask in masks), strict=True)
        output = joined(weights), joined(biases)
    tuned = next((mask.weights for mask in masks if isinstance(mask, Mask) and mask.weights), None)
    if tuned and per_row:
        raise InputError("A fine-tuned option cannot share a batch with other masks. Use apply_mask for its rows.")
    return gated(model, joined([_head_gates(model, mask) for mask in masks]), neurons, output, tuned)


def _head_gates(model: PreTrainedModel, mask: Mask | torch.Tensor) -> torch.Tensor:
    return _on_device(model, mask.gates) if isinstance(mask, Mask) else mask.to(model.device)


def _on_device(model: PreTrainedModel, numbers: np.ndarray) -> torch.Tensor:
    return torch.tensor(numbers, dtype=torch.float32, device=model.device)


def _scale_columns(projections: Sequence[nn.Module], gates: torch.Tensor) -> None:
    for projection, row in zip(projections, gates, strict=True):
        weight: torch.Tensor = projection.get_parameter("weight")
        # GPT-2 stores its weights transposed.
        weight = weight.T if isinstance(projection, Conv1D) else weight
        weight.unflatten(1, (len(row), -1)).mul_(row.to(weight)[:, None])


def _check_parts(model: PreTrainedModel, name: str, mask: Mask) -> None:
    checked_gates(mask.gates, mask.model.layout, name)
    shapes: list[tuple[tuple[int, ...], tuple[int, ...]]] = []
    if mask.neurons is not None:
        projections = neuron_projections(model)
        shapes.append((mask.neurons.shape, (len(projections), projections[0].in_features)))
    if mask.output:
        layer = output_layer(model)
        if set(weight_fingerprints(layer.weight)).isdisjoint(mask.output.original):
            raise InputError(
                f"{name} refits another output layer than this model's. Load {mask.model.name} with its task head."
            )
        shapes.append((mask.output.bias.shape, (layer.out_features,)))
        if mask.output.weight is not None:
            shapes.append((mask.output.weight.shape, tuple(layer.weight.shape)))
    own = dict(model.named_parameters()) if mask.weights else {}
    for key, weight in (mask.weights or {}).items():
        if key not in own:
            raise InputError(
                f"{name} tunes {key}, which this model lacks. Load it with its task head, and merge adapters."
            )
        shapes.append((weight.shape, tuple(own[key].shape)))
    for found, due in shapes:
        if found != due:
            raise InputError(f"{name}: has numbers of the shape {found} where {due} are due. Use a file from masks/.")


def check_owner(model: PreTrainedModel, owners: dict[str, ModelIdentity]) -> None:
    """Refuses masks or scores, given by name, that were made for another model."""
    own = identity_of(model)
    for name, owner in owners.items():
        if (owner.model_type, owner.layout) != (own.model_type, own.layout):
            layers, heads = owner.layout.shape
            raise InputError(
                f"{name} is for a {owner.model_type} model with {layers} × {heads} heads, not this {own.model_type} "
                f"model with {own.layout.layers} × {own.layout.heads}. Load {owner.name}, or score this model."
            )
        if set(own.weights).isdisjoint(owner.weights) and (owner.adapter or own.adapter):
            made_for, has = (f"the adapter '{each.adapter}'" if each.adapter else "no adapter" for each in (owner, own))
            raise InputError(
                f"{name} was made for {owner.name} with {made_for}. This model has {has} active, and other weights. "
                "Load and activate the same adapter, or score this model."
            )
        if set(own.weights).isdisjoint(owner.weights):
            raise InputError(
                f"{name} was made for other weights ({owner.name}), and masks do not carry over between "
                "checkpoints. Load that one or score this one. To apply it regardless, pass Mask.load(path).gates."
            )
