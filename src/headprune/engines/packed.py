"""The fast engine for post-norm encoders: no padding, fused products, and no layer computed twice."""

from collections.abc import Generator

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel

from headprune.engines.packed_layer import PackedLayer
from headprune.engines.packing import pack
from headprune.engines.relative import RelativeBias
from headprune.models.anatomy import layers_of, task_logits
from headprune.models.corpus import Corpus, Slots
from headprune.models.families import family_of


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
        block = family_of(config.model_type).block
        if block is None or getattr(config, "is_decoder", False):
            return False
        return not block.relative_positions or RelativeBias.covers(config)

    def logits(
        self, corpus: Corpus, rows: np.ndarray, slots: Slots, gates: Tensor, restarts: list[int]
    ) -> Generator[Tensor]:
        """[slots, labels] for each variant of `gates`, which equals the one before in the layers below its restart."""
        batch = pack(corpus, rows, slots, self.model.base_model.embeddings, self.dtype, self.pads)
        last = len(self._layers) - 1
        # Each layer's input, and its heads' outputs before gating, under the latest variant.
        kept = {
            0: (batch.hidden, self._layers[0].attend(batch.hidden, batch.groups))
        }  # [rows, hidden], [rows, heads, width]
        for variant, restart in zip(gates, restarts, strict=True):  # variant: [examples, layers, heads]
            for index in range(restart, last):
                hidden = self._layers[index].mix(*kept[index], variant[batch.owners, index])
                kept[index + 1] = hidden, self._layers[index + 1].attend(hidden, batch.groups)
            # Nothing attends to the last layer's output, so only the slots need it.
            hidden, context = (state[batch.slot_rows] for state in kept[last])  # a row per slot
            hidden = self._layers[last].mix(hidden, context, variant[batch.owners[batch.slot_rows], last])
            yield task_logits(self.model, hidden[: len(slots.gold)], corpus.task.per_token)

    def count(self, flops: int) -> None:
        self.flops += flops
