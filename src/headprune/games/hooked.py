"""The general engine: the stock forward pass on padded batches, with gates by hook."""

import copy
from collections.abc import Iterator

import numpy as np
import torch
from torch import nn
from transformers import PreTrainedModel

from headprune.models.anatomy import layers_of
from headprune.models.corpus import Corpus, Slots
from headprune.models.gates import gated


class HookedEngine:
    pads = True

    def __init__(self, model: PreTrainedModel, dtype: torch.dtype) -> None:
        self.model = model if dtype == model.dtype else copy.deepcopy(model).to(dtype)
        self.flops = 0
        linears = [part for layer in layers_of(model) for part in layer.modules() if isinstance(part, nn.Linear)]
        self._flops_per_token = 2 * sum(linear.weight.numel() for linear in linears)
        self._flops_per_pair = 4 * model.config.hidden_size * len(layers_of(model))

    def logits(
        self, corpus: Corpus, rows: np.ndarray, slots: Slots, gates: torch.Tensor, restarts: list[int]
    ) -> Iterator[torch.Tensor]:
        inputs = corpus.padded(rows, self.model.device)
        count, length = inputs["input_ids"].shape
        for variant in gates:
            with gated(self.model, variant):
                logits = self.model(**inputs).logits
            passes = (2, 3) if gates.requires_grad else (1, 1)
            self.flops += (
                count * length * (passes[0] * self._flops_per_token + passes[1] * length * self._flops_per_pair)
            )
            yield slots.read(logits)
