"""Makes a stock encoder's layers physically narrower, and wide again.

A block is a layer's attention or its feed-forward network. Its units are its heads or its neurons.
"""

import copy
from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel

from headprune.models.anatomy import input_projection, layers_of
from headprune.models.families import Block, layer_parts


class Units:
    """One block's heads or neurons, in a model that was whole when this object was made."""

    def __init__(self, layer: nn.Module, block: Block, heads: int | None) -> None:
        self._layer, self._block, self.are_heads = layer, block, heads is not None
        parts: dict[str, Any] = dict(layer.named_modules())
        self.inputs: list[nn.Linear] = [parts[path] for path in block.inputs if path in parts]
        self.output: nn.Linear = parts[block.output]
        self.norm: nn.LayerNorm = parts[block.norm]
        self.width = self.output.in_features // heads if heads else 1
        # Position projections run once a batch, and so are left out.
        rows = sum(linear.out_features for linear in self.inputs[:3]) + self.output.in_features
        self.flops = 2 * self.output.out_features * rows // len(self)
        """Of one unit's projections, for one token."""

    def __len__(self) -> int:
        return self.output.weight.shape[1] // self.width

    def keep(self, kept: Tensor, optimizer: torch.optim.Optimizer | None = None) -> None:
        """Removes all but the units with these indices, also from the optimiser's moments."""
        count = len(self)
        weights = [(weight, 0) for linear in self.inputs for weight in linear.parameters()]
        for weight, axis in [*weights, (self.output.weight, 1)] if len(kept) < count else []:
            moments = optimizer.state.get(weight, {}).values() if optimizer else ()
            for tensor in (weight, *(each for each in moments if each.ndim)):
                # A fused projection has several parts, such as queries, keys and values.
                by_unit = tensor.data.unflatten(axis, (-1, count, self.width))
                tensor.data = by_unit.index_select(axis + 1, kept.to(tensor.device)).flatten(axis, axis + 2)
        self.follow_weights()

    def follow_weights(self) -> None:
        """Tells the stock modules how many units their weights now hold, and bypasses a block that has none."""
        for linear in (*self.inputs, self.output):
            linear.out_features, linear.in_features = linear.weight.shape
        module = self._layer.get_submodule(self._block.module)
        sizes = {"num_attention_heads": len(self), "n_heads": len(self), "all_head_size": len(self) * self.width}
        vars(module).update({name: size for name, size in sizes.items() if self.are_heads and name in vars(module)})
        if not len(self) and not isinstance(module, _Nothing):
            self._layer.set_submodule(self._block.output, _Nothing(with_weights=False))
            self._layer.set_submodule(self._block.module, _Nothing(with_weights=self.are_heads))
            self._layer.set_submodule(self._block.norm, _NoNorm(self.output.weight.device))


class _Nothing(nn.Module):
    """Adds nothing to the residual stream. Attention is expected to return its weights too."""

    def __init__(self, with_weights: bool) -> None:
        super().__init__()
        self._with_weights = with_weights

    def forward(self, states: Tensor, *_: Any, **__: Any) -> Tensor | tuple[Tensor, None]:
        zero = torch.zeros((), dtype=states.dtype, device=states.device)
        return (zero, None) if self._with_weights else zero


class _NoNorm(nn.Identity):
    def __init__(self, device: torch.device) -> None:
        super().__init__()
        # Of the wrong shape, so that a stock `from_pretrained` fails instead of filling the block at random.
        self.register_buffer("weight", torch.zeros(1, device=device))


def blocks_of(model: PreTrainedModel) -> list[Units]:
    """A whole model's blocks, in the order in which they run."""
    parts = layer_parts(model.config)
    kinds = (parts.attention, model.config.num_attention_heads), (parts.feed_forward, None)
    return [Units(layer, block, heads) for layer in layers_of(model) for block, heads in kinds]


def layer_shapes(blocks: Sequence[Units]) -> list[dict[str, int]]:
    """How many heads and neurons each layer has."""
    return [{"heads": len(one), "neurons": len(other)} for one, other in zip(blocks[::2], blocks[1::2], strict=True)]


def first_norm(model: PreTrainedModel) -> nn.LayerNorm | None:
    """The normalisation whose output a post-norm model's first block reads, unless a projection lies between."""
    is_direct = isinstance(input_projection(model), nn.Identity)
    return cast(nn.LayerNorm, model.base_model.embeddings.LayerNorm) if is_direct else None


@torch.no_grad()
def widened(small: PreTrainedModel, shapes: Sequence[dict[str, int]]) -> PreTrainedModel:
    """A stock model of the whole size that computes what `small` does. The units that it lacks are zero."""
    model = type(small)(copy.deepcopy(small.config)).eval()
    blocks = blocks_of(model)
    own = small.state_dict()
    names = {weight: name for name, weight in model.named_parameters()}
    for weight, name in names.items():
        weight.copy_(own[name] if name in own and own[name].shape == weight.shape else 0)
    is_pre_norm = layer_parts(model.config).is_pre_norm
    previous = None if is_pre_norm else first_norm(model)
    for block, count in zip(
        blocks, (count for shape in shapes for count in (shape["heads"], shape["neurons"])), strict=True
    ):
        if count:
            weights = [(weight, 0) for linear in block.inputs for weight in linear.parameters()]
            for weight, axis in [*weights, (block.output.weight, 1)]:
                by_unit = own[names[weight]].unflatten(axis, (-1, count * block.width))
                padding = [0, 0] * (by_unit.ndim - axis - 2) + [0, (len(block) - count) * block.width]
                weight.copy_(functional.pad(by_unit, padding).flatten(axis, axis + 1))
        elif previous is not None:
            # A stock layer always normalises. Doing so twice changes nothing, if only the second scales and shifts.
            block.norm.load_state_dict(previous.state_dict())
            previous.reset_parameters()
        previous = None if is_pre_norm else block.norm
    return model
