"""How near an answer is to changing: the gold label's lead over the best other one."""

import numpy as np
import torch
from torch import Tensor

from headprune.engines.batching import length_sorted_batches
from headprune.engines.hooked import HookedEngine
from headprune.engines.packed import PackedEngine
from headprune.models.corpus import Corpus
from headprune.models.finite import check_finite


def margins_of(logits: Tensor, gold: Tensor) -> Tensor:
    """From [slots, labels] to [slots]."""
    return logits.gather(1, gold[:, None])[:, 0] - logits.scatter(1, gold[:, None], -torch.inf).amax(1)


class Probe:
    """One batch of texts under its gates [rows, layers, heads]: the margins, and their slopes by every gate."""

    def __init__(self, engine: PackedEngine | HookedEngine, corpus: Corpus, rows: np.ndarray, gates: Tensor) -> None:
        slots, leaf = corpus.slots(rows, gates.device), gates.clone().requires_grad_()
        with torch.enable_grad():
            logits, self._rerun = engine.traced(corpus, rows, slots, leaf)
            margins = margins_of(logits, slots.gold)
            (slopes,) = torch.autograd.grad(margins.sum(), leaf)
        check_finite(margins.detach()[:, None] + slopes.flatten(1), "model's logits or their gradients")
        self.margins, self.slopes = margins.detach().cpu().numpy(), slopes.flatten(1).cpu().numpy()
        self._gates, self._gold, self._lengths, self._pads = gates, slots.gold, corpus.lengths[rows], engine.pads

    def flipped(self, chosen: np.ndarray, batch_tokens: int) -> np.ndarray:
        """The margin after each flip that is true in `chosen` [rows, heads], and NaN for the others."""
        margins = np.full(self._gates.shape, np.nan, np.float32)
        for layer, in_layer in enumerate(chosen.reshape(margins.shape).swapaxes(0, 1)):
            all_places, all_heads = np.nonzero(in_layer)
            for batch in length_sorted_batches(self._lengths[all_places], batch_tokens, self._pads):
                places, heads, each = all_places[batch], all_heads[batch], np.arange(len(batch))
                gates = self._gates[places]
                gates[each, layer, heads] = 1 - gates[each, layer, heads]
                logits = self._rerun(places, gates, layer)
                check_finite(logits, "model's logits")
                margins[places, layer, heads] = margins_of(logits, self._gold[places]).cpu().numpy()
        return margins.reshape(chosen.shape)
