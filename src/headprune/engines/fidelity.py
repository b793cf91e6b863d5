"""The packed engine reads the layers' weights and never calls the layers. Is that still the user's model?"""

import numpy as np
import torch
from torch import nn
from transformers import PreTrainedModel

from headprune.engines.packed import PackedEngine
from headprune.errors import InputError
from headprune.models.anatomy import layout_of
from headprune.models.corpus import Corpus
from headprune.models.families import layer_parts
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
    if fault := foreign_part(model):
        return fault
    return None if _agrees(model, corpus) else "the layers compute something else than their weights say"


def foreign_part(model: PreTrainedModel) -> str | None:
    """The first part that has a hook or is not a stock module, in words."""
    for name, module in model.named_modules():
        kind, place = type(module), name or "the model"
        homes = [str(getattr(hook, "__module__", "")) for hook in acting_hooks(module)]
        # Transformers collects attention weights by hooks of its own, which change nothing.
        if "forward" in vars(module) or not all(home.startswith(_STOCK) for home in homes):
            return f"{place} has a hook"
        if not kind.__module__.startswith(_STOCK) or (isinstance(module, nn.Linear) and kind is not nn.Linear):
            return f"{place} is a {kind.__module__}.{kind.__name__}"
    return None


def check_plain(model: PreTrainedModel) -> None:
    """Refuses a model whose heads and neurons cannot be cut out of its weights."""
    layer_parts(model.config)
    if fault := foreign_part(model):
        raise InputError(
            f"Heads and neurons cannot be removed, because {fault}. Remove hooks, merge adapters with "
            "merge_and_unload(), and quantise afterwards."
        )


@torch.no_grad()
def _agrees(model: PreTrainedModel, corpus: Corpus) -> bool:
    with_positions = np.flatnonzero([len(gold) for gold in corpus.gold])
    rows = with_positions[np.argsort(corpus.lengths[with_positions], kind="stable")[:_EXAMPLES]]
    if not len(rows):
        return True
    positions, layout = corpus.positions(rows, model.device), layout_of(model)
    gates = torch.linspace(0.5, 1.5, layout.size, device=model.device).view(layout.shape)
    with gated(model, gates):
        stock = corpus.logits_at(model, rows, positions)
    (packed,) = PackedEngine(model, torch.float32).logits(
        corpus, rows, positions, gates.expand(1, len(rows), -1, -1), [0]
    )
    tolerance = _TOLERANCE if model.dtype == torch.float32 else _HALF_TOLERANCE
    # Logits that are not finite are no fault of the engine, and are refused where they are used.
    return not (packed - stock).abs().max() > tolerance * stock.abs().max()
