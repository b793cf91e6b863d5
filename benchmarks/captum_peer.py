"""The paper's procedure on today's libraries: captum's ShapleyValueSampling over a gated stock model."""

import time

import numpy as np
import torch
from captum.attr import ShapleyValueSampling
from torch.utils.flop_counter import FlopCounterMode
from transformers import PreTrainedModel

from headprune.models.anatomy import layout_of
from headprune.models.corpus import Corpus
from headprune.models.gates import gated

PADDED_LENGTH = 128
BATCH = 32
# Heads go in two groups, so captum's one permutation makes three evaluations and not 145.
_GROUPS = 2


def seconds_per_evaluation(model: PreTrainedModel, corpus: Corpus, rows: np.ndarray, pad_to_128: bool) -> float:
    """The mean over captum's calls, scaled from `rows` to the whole corpus. Each marginal costs the peer one call."""
    batches = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
    prepared = [(_inputs(corpus, batch, pad_to_128), corpus.positions(batch, model.device)) for batch in batches]
    layout, seconds = layout_of(model), []

    def accuracy(gates: torch.Tensor) -> torch.Tensor:
        started, right = time.perf_counter(), 0.0
        with torch.no_grad(), gated(model, gates.view(layout.shape)):
            for inputs, positions in prepared:
                said = model(**inputs).logits.argmax(-1)
                seen = positions.tokens < said.shape[1]
                right += float((said[positions.owners[seen], positions.tokens[seen]] == positions.gold[seen]).sum())
        seconds.append(time.perf_counter() - started)
        return torch.tensor([right])

    with torch.no_grad():
        model(**prepared[0][0])
    groups = torch.arange(layout.size)[None] % _GROUPS
    ShapleyValueSampling(accuracy).attribute(
        torch.ones(1, layout.size), baselines=0.0, feature_mask=groups, n_samples=1
    )
    return float(np.mean(seconds)) * len(corpus) / len(rows)


def reference_flops(model: PreTrainedModel, corpus: Corpus) -> int:
    """By torch's counter, which sees attention only in its plain form."""
    model.set_attn_implementation("eager")
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        model(**_inputs(corpus, np.arange(1), pad_to_128=True))
    model.set_attn_implementation("sdpa")
    return counter.get_total_flops() * len(corpus)


def _inputs(corpus: Corpus, rows: np.ndarray, pad_to_128: bool) -> dict[str, torch.Tensor]:
    inputs = corpus.padded(rows, torch.device("cpu"))
    if not pad_to_128:
        return inputs
    missing = (0, PADDED_LENGTH - inputs["input_ids"].shape[1])
    fills = {"input_ids": corpus.pad_id}
    return {name: torch.nn.functional.pad(each, missing, value=fills.get(name, 0)) for name, each in inputs.items()}
