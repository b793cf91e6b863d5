"""Batches by a token budget that follows from the device and its memory."""

import os

import numpy as np
import torch
from transformers import PreTrainedModel

from headprune.models.anatomy import layout_of, text_config

# Large enough for full-speed matrix products. More only costs memory, and on a CPU cache hits.
_EFFICIENT_TOKENS = {"cpu": 1536, "mps": 4096, "cuda": 16384}
# What a backward pass keeps for one token in one layer, in hidden states of fp32.
_KEPT_STATES = 20
_KEPT_LOGITS = 3


def token_budget(model: PreTrainedModel, writes: bool = False) -> int:
    """At most a quarter of the device's memory. Total, not free, memory: the same machine gives the same batches.

    A model that `writes` keeps only keys and values, and so has room for larger batches.
    """
    device, config = model.device, text_config(model)
    if device.type == "cuda":
        memory = torch.cuda.get_device_properties(device).total_memory
    else:
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    layers = layout_of(model).layers
    states = 2 * layers + _KEPT_STATES if writes else _KEPT_STATES * layers
    logits = _KEPT_LOGITS * config.vocab_size if model.can_generate() and not writes else 0
    fitting = memory // 4 // (4 * (states * config.hidden_size + logits))
    return max(64, min(_EFFICIENT_TOKENS.get(device.type, 4096), fitting))


def length_sorted_batches(lengths: np.ndarray, budget: int, padded: bool) -> list[np.ndarray]:
    """Positions in `lengths`, longest first. An example over the budget gets a batch of its own."""
    batches: list[list[int]] = []
    used = budget
    for position in np.argsort(-lengths, kind="stable"):
        cost = lengths[batches[-1][0]] if padded and batches else lengths[position]
        if used + cost > budget:
            batches.append([])
            used, cost = 0, lengths[position]
        batches[-1].append(position)
        used += cost
    return [np.array(batch) for batch in batches]
