"""The packed forward pass of an encoder that keeps only some heads and neurons, and so pays only for those."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel

from headprune.engines.packed_layer import PackedLayer
from headprune.engines.packing import pack
from headprune.models.anatomy import layers_of, task_logits
from headprune.models.corpus import Corpus, Slots
from headprune.models.families import block_to_cut
from headprune.models.layer_weights import Kept


class SlicedEngine:
    def __init__(
        self, model: PreTrainedModel, dtype: torch.dtype, heads: Tensor, neurons: Tensor, count: Callable[[int], None]
    ) -> None:
        """`heads` [layers, heads] and `neurons` [layers, neurons] are true for what stays."""
        block_to_cut(model.config.model_type)
        self._model, self._dtype = model, dtype
        self._kept = [Kept(*(row.nonzero()[:, 0] for row in rows)) for rows in zip(heads, neurons, strict=True)]
        self._layers = [
            PackedLayer(model, layer, dtype, count, kept)
            for layer, kept in zip(layers_of(model), self._kept, strict=True)
        ]

    def logits(self, corpus: Corpus, rows: np.ndarray, slots: Slots, heads: Tensor, neurons: Tensor) -> Tensor:
        """[slots, labels], under gates for all of the whole model's heads and neurons. Gradients flow into them."""
        model = self._model
        batch = pack(corpus, rows, slots, model, self._dtype, model.device.type != "cpu")
        hidden = batch.hidden  # [rows, hidden]
        for index, (layer, kept) in enumerate(zip(self._layers, self._kept, strict=True)):
            context = layer.attend(hidden, batch.groups)  # [rows, kept heads, width]
            if layer is self._layers[-1]:
                # Nothing attends to the last layer's output, so only the slots need it.
                hidden, context = hidden[batch.slot_rows], context[batch.slot_rows]
            hidden = layer.mix(hidden, context, heads[index, kept.heads][None], neurons[index, kept.neurons])
        return task_logits(model, hidden[: len(slots.gold)], corpus.task.per_token)
