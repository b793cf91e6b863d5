"""The general engine: the stock forward pass on padded batches, with gates by hook."""

from collections.abc import Generator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint
from transformers import PreTrainedModel

from headprune.engines.packed import Rerun
from headprune.models.anatomy import layers_of, stack_layers
from headprune.models.corpus import Corpus, Positions
from headprune.models.families import family_of
from headprune.models.gates import counting, gated
from headprune.models.hooks import Hooks, private_copy


class HookedEngine:
    pads = True

    def __init__(self, model: PreTrainedModel, dtype: torch.dtype, reuse: bool, checkpointing: bool) -> None:
        """With `reuse`, a layer of the first stack that would repeat itself returns what it gave before."""
        self.model = model if dtype == model.dtype else _cast(model, dtype)
        self.flops = 0
        # An unknown model may call one layer several times.
        is_declared = family_of(model.config.model_type).is_declared
        self._reusable = stack_layers(self.model)[0][1] if reuse and not is_declared else []
        self._checkpointed = layers_of(self.model) if checkpointing else []

    def logits(
        self, corpus: Corpus, rows: np.ndarray, positions: Positions, gates: torch.Tensor, restarts: list[int]
    ) -> Generator[torch.Tensor]:
        """The gates still hold while the caller has the logits, for a backward pass that recomputes layers."""
        kept: dict[nn.Module, Any] = {}
        for variant, restart in zip(gates, restarts, strict=True):  # variant: [examples, layers, heads]
            with gated(self.model, variant), Hooks() as changes:
                if self._checkpointed and gates.requires_grad:
                    # On a GPU, autograd's own threads would recompute the layers, and without the gates.
                    changes.enter_context(torch.autograd.set_multithreading_enabled(False))
                    for layer in self._checkpointed:
                        changes.instead(layer, partial(checkpoint, use_reentrant=False))
                for index, layer in enumerate(self._reusable if len(gates) > 1 else []):
                    if index < restart:
                        changes.instead(layer, partial(_recall, kept[layer]))
                    else:
                        changes.after(layer, partial(_keep, kept))
                with counting(self.model, self.count, gates.requires_grad):
                    logits = corpus.logits_at(self.model, rows, positions)  # [positions, labels]
                changes.enter_context(counting(self.model, self.count))
                yield logits

    def traced(
        self, corpus: Corpus, rows: np.ndarray, positions: Positions, gates: torch.Tensor
    ) -> tuple[torch.Tensor, Rerun]:
        """As the packed engine's, but a rerun starts from the bottom."""

        def run(rows: np.ndarray, positions: Positions, gates: torch.Tensor) -> torch.Tensor:
            with gated(self.model, gates), counting(self.model, self.count, gates.requires_grad):
                return corpus.logits_at(self.model, rows, positions)

        @torch.no_grad()
        def rerun(places: np.ndarray, changed: torch.Tensor, _: int) -> torch.Tensor:
            return run(rows[places], corpus.positions(rows[places], gates.device), changed)

        return run(rows, positions, gates), rerun

    def count(self, flops: int) -> None:
        self.flops += flops


def _keep(kept: dict[nn.Module, Any], layer: nn.Module, _: Any, output: Any) -> None:
    kept[layer] = output


def _recall(output: Any, /, *_: Any, **__: Any) -> Any:
    return output


def _cast(model: PreTrainedModel, dtype: torch.dtype) -> PreTrainedModel:
    """Weights only: rotary frequencies are buffers, and need their precision."""
    cast = private_copy(model)
    for weight in cast.parameters():
        weight.data = weight.data.to(dtype)
    return cast
