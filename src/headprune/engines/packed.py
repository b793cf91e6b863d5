"""The fast engine for post-norm encoders: no padding, fused products, and no layer computed twice."""

from collections.abc import Callable, Generator

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel

from headprune.engines.packed_layer import PackedLayer, RelativeBias
from headprune.engines.packing import Pack, pack, repack
from headprune.models.anatomy import layers_of, task_logits
from headprune.models.corpus import Corpus, Positions
from headprune.models.families import family_of

# By layer: its input [rows, hidden], and its heads' outputs before gating [rows, heads, width].
_States = dict[int, tuple[Tensor, Tensor]]
# By layer: the heads to compute, where that is not all of them.
_Heads = dict[int, Tensor]
# (places in a batch, their gates [places, layers, heads], the lowest layer whose gates differ) → [places, labels]
Rerun = Callable[[np.ndarray, Tensor, int], Tensor]


class PackedEngine:
    def __init__(self, model: PreTrainedModel, dtype: torch.dtype) -> None:
        self.model, self.dtype = model, dtype
        self.pads = model.device.type != "cpu"
        self.flops = 0
        self._layers = [PackedLayer(model, layer, dtype, self.count) for layer in layers_of(model)]

    @staticmethod
    def covers(model: PreTrainedModel) -> bool:
        """Whether this engine knows how the model's layers compute."""
        config = model.config
        layer = family_of(config.model_type).layer
        if layer is None or layer.is_pre_norm or getattr(config, "is_decoder", False):
            return False
        return not layer.relative_positions or RelativeBias.covers(config)

    def logits(
        self, corpus: Corpus, rows: np.ndarray, positions: Positions, gates: Tensor, restarts: list[int]
    ) -> Generator[Tensor]:
        """[positions, labels] for each variant of `gates`, which equals the one before below its restart layer."""
        attended, mixed = self._heads_to_run(gates, restarts)
        batch, states = self._start(corpus, rows, positions, attended[0].get(0))
        for place, restart in enumerate(restarts):
            hidden = self._climb(batch, states, gates[place], restart, attended[place], mixed[place])
            yield task_logits(self.model, hidden[: len(positions.gold)], corpus.task.per_token)

    def traced(self, corpus: Corpus, rows: np.ndarray, positions: Positions, gates: Tensor) -> tuple[Tensor, Rerun]:
        """The logits of texts with one label each, and a way to run some of them again from any layer up."""
        batch, states = self._start(corpus, rows, positions)
        logits = task_logits(self.model, self._climb(batch, states, gates, 0, {}, {})[: len(rows)], per_token=False)

        @torch.no_grad()
        def rerun(places: np.ndarray, changed: Tensor, layer: int) -> Tensor:
            hidden, context = states[layer]
            part, taken = repack(batch, places, hidden)
            top = self._climb(part, {layer: (part.hidden, context[taken])}, changed, layer, {}, {})
            return task_logits(self.model, top[: len(places)], per_token=False)

        return logits, rerun

    def _heads_to_run(self, gates: Tensor, restarts: list[int]) -> tuple[list[_Heads], list[_Heads]]:
        """For each variant: the heads that it computes, some only for later variants, and those that it uses."""
        # A closed head has a gradient too.
        if gates.requires_grad or not self._layers[0].skips_heads:
            return [{}] * len(gates), [{}] * len(gates)
        is_used = gates.ne(0).any(1).numpy()  # [variants, layers, heads]
        # A product needs some width.
        is_used[..., 0] |= ~is_used.any(-1)
        is_needed = is_used.copy()
        for later in range(len(gates) - 1, 0, -1):
            shared = slice(restarts[later] + 1)
            is_needed[later - 1, shared] |= is_needed[later, shared]
        return [_by_layer(each) for each in is_needed], [_by_layer(each) for each in is_used]

    def _start(
        self, corpus: Corpus, rows: np.ndarray, positions: Positions, heads: Tensor | None = None
    ) -> tuple[Pack, _States]:
        batch = pack(corpus, rows, positions, self.model, self.dtype, self.pads)
        return batch, {0: (batch.hidden, self._layers[0].attend(batch.hidden, batch.groups, heads))}

    def _climb(
        self, batch: Pack, states: _States, gates: Tensor, start: int, attended: _Heads, mixed: _Heads
    ) -> Tensor:
        """The last layer's output at the positions, under `gates` [examples, layers, heads].

        The states above `start` are replaced on the way.
        """
        last = len(self._layers) - 1
        for index in range(start, last):
            hidden = self._layers[index].mix(*states[index], gates[batch.owners, index], mixed.get(index))
            states[index + 1] = hidden, self._layers[index + 1].attend(hidden, batch.groups, attended.get(index + 1))
        # Nothing attends to the last layer's output, so only the positions need it.
        hidden, context = (state[batch.position_rows] for state in states[last])
        return self._layers[last].mix(hidden, context, gates[batch.owners[batch.position_rows], last], mixed.get(last))

    def count(self, flops: int) -> None:
        self.flops += flops


def _by_layer(is_chosen: np.ndarray) -> _Heads:
    """From [layers, heads] to the chosen heads of each layer that has others too."""
    return {layer: torch.from_numpy(np.flatnonzero(row)) for layer, row in enumerate(is_chosen) if not row.all()}
