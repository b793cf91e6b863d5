"""The packed and sliced engines read the layers' weights and never call the layers. Is that still the user's model?"""

import numpy as np
import torch
from torch import nn
from transformers import PreTrainedModel

from headprune.engines.packed import PackedEngine
from headprune.errors import InputError
from headprune.models.anatomy import layout_of
from headprune.models.corpus import Corpus
from headprune.models.gates import gated
from headprune.models.hooks import acting_hooks

_EXAMPLES = 3
# As a share of the largest logit: well above rounding, in fp32 and in 16 bits.
_TOLERANCE, _HALF_TOLERANCE = 1e-3, 0.1
_STOCK = ("torch.nn.modules.", "transformers.")


def packed_fault(model: PreTrainedModel, corpus: Corpus) -> str | None:
    """Why the packed engine would not give the stock forward pass's logits, if it would not.

    A hook may act on some inputs only, so agreement on a few examples is not enough: the parts must be stock too.
    """
    for name, module in model.named_modules():
        kind, place = type(module), name or "the model"
        hooks = acting_hooks(module)
        # Transformers collects attention weights by hooks of its own, which change nothing.
        if "forward" in vars(module) or any(
            not str(getattr(hook, "__module__", "")).startswith(_STOCK) for hook in hooks
        ):
            return f"{place} has a hook"
        if not kind.__module__.startswith(_STOCK) or (isinstance(module, nn.Linear) and kind is not nn.Linear):
            return f"{place} is a {kind.__module__}.{kind.__name__}"
    return None if _agrees(model, corpus) else "the layers compute something else than their weights say"


def check_plain(model: PreTrainedModel, corpus: Corpus) -> None:
    """Refuses a model whose heads and neurons cannot be cut out of its weights."""
    if fault := packed_fault(model, corpus):
        raise InputError(
            f"Heads and neurons cannot be removed, because {fault}. Remove hooks, merge adapters with "
            "merge_and_unload(), and quantise afterwards."
        )


@torch.no_grad()
def _agrees(model: PreTrainedModel, corpus: Corpus) -> bool:
    with_slots = np.flatnonzero([len(gold) for gold in corpus.gold])
    rows = with_slots[np.argsort(corpus.lengths[with_slots], kind="stable")[:_EXAMPLES]]
    if not len(rows):
        return True
    slots, layout = corpus.slots(rows, model.device), layout_of(model)
    gates = torch.linspace(0.5, 1.5, layout.size, device=model.device).view(layout.shape)
    with gated(model, gates):
        stock = corpus.slot_logits(model, rows, slots)
    (packed,) = PackedEngine(model, torch.float32).logits(corpus, rows, slots, gates.expand(1, len(rows), -1, -1), [0])
    tolerance = _TOLERANCE if model.dtype == torch.float32 else _HALF_TOLERANCE
    # Logits that are not finite are no fault of the engine, and are refused where they are used.
    return not (packed - stock).abs().max() > tolerance * stock.abs().max()
