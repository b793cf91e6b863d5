"""Using masks: on a loaded model for a while, or folded into its weights for good."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from headprune.artifacts.files import StrPath
from headprune.artifacts.heads import ModelIdentity
from headprune.artifacts.masks import Mask, checked_gates
from headprune.errors import InputError
from headprune.models.anatomy import identity_of, layout_of, output_projections
from headprune.models.gates import gated

MaskLike: TypeAlias = Mask | StrPath | ArrayLike | torch.Tensor


@contextmanager
def apply_mask(model: PreTrainedModel, mask: MaskLike) -> Iterator[PreTrainedModel]:
    """Gate a stock Transformers model's heads inside the `with` block, and leave it as it was.

    `mask` is a mask file's path, a `Mask` or a layers × heads array. Only an array is not checked against the weights.
    """
    with gated(model, gates_for(model, [mask])[0]):
        yield model


@contextmanager
def apply_masks(model: PreTrainedModel, masks: Sequence[MaskLike | None]) -> Iterator[PreTrainedModel]:
    """Like `apply_mask`, with one mask for each row of the batch. A row whose mask is None is not gated."""
    if isinstance(masks, str) or not len(masks):
        raise InputError("apply_masks takes a list with a mask for each row. For one mask, use apply_mask.")
    with gated(model, gates_for(model, masks)):
        yield model


def fold_mask(model: PreTrainedModel, mask: MaskLike) -> None:
    """Scale each head's columns of the output projection by its gate. The model keeps its shape, and its speed."""
    with torch.no_grad():
        for projection, gates in zip(output_projections(model), gates_for(model, [mask])[0], strict=True):
            weight: torch.Tensor = projection.get_parameter("weight")
            # GPT-2 stores its weights transposed.
            weight = weight.T if isinstance(projection, Conv1D) else weight
            weight.unflatten(1, (len(gates), -1)).mul_(gates.to(weight)[:, None])


def gates_for(model: PreTrainedModel, masks: Sequence[MaskLike | None]) -> torch.Tensor:
    """[masks, layers, heads] on the model's device, each checked against the model. None is all open."""
    layout = layout_of(model)
    files = {mask: Mask.load(mask) for mask in {each for each in masks if isinstance(each, (str, os.PathLike))}}
    named = {str(path): mask for path, mask in files.items()}
    named |= {f"mask {row}": mask for row, mask in enumerate(masks) if isinstance(mask, Mask)}
    if named:
        check_owner(model, {name: mask.model for name, mask in named.items()})
    rows = []
    for mask in masks:
        found = files[mask] if isinstance(mask, (str, os.PathLike)) else np.ones(layout.shape) if mask is None else mask
        if isinstance(found, torch.Tensor):
            # Checked as a copy and used as it is, so that gradients reach it.
            checked_gates(found.detach().float().cpu(), layout, "mask")
            rows.append(found.to(model.device))
        else:
            gates = checked_gates(found.gates if isinstance(found, Mask) else found, layout, "mask")
            rows.append(torch.tensor(gates, device=model.device))
    return torch.stack(rows)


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
        if set(own.weights).isdisjoint(owner.weights):
            raise InputError(
                f"{name} was made for other weights ({owner.name}), and masks do not carry over between "
                "checkpoints. Load that one or score this one. To apply it regardless, pass Mask.load(path).gates."
            )
