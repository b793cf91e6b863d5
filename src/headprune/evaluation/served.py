"""Tests a compact model as it is served."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from headprune.artifacts.examples import Example
from headprune.artifacts.outcomes import Condition, Outcomes
from headprune.compact.model import CompactModel
from headprune.compact.onnx import (
    Served,
    inputs_of,
    seconds_per_example,
    served_bytes,
    typical_batches,
)
from headprune.models.checkpoints import load_tokenizer


def held_out_texts(texts: list[Example]) -> list[Example]:
    """The first eighth of shuffled raw texts, and at most 1,000: those that agreement is measured on."""
    return texts[: min(max(1, len(texts) // 8), 1000)]


def served_answers(small: CompactModel, examples: list[Example]) -> list[np.ndarray]:
    """Each example's label ids from the file that `small` would be served as."""
    return Served(small.served_file()).answers(small.encode(examples))


def summary_for_card(row: Mapping[Any, Any], alpha: float) -> dict[str, Any]:
    """What a model card says of a row of a test's summary."""
    return {key: row[key] for key in ("metric", "examples", "score", "delta", "ci_low", "ci_high")} | {"alpha": alpha}


def evaluate_served(name: str, language: str, folder: Path, whole: Path, examples: list[Example]) -> Outcomes:
    """The answers of the served model in `folder`, with its speed and size against the served `whole` model.

    Examples without labels only serve the timing.
    """
    small = CompactModel.load(folder, with_weights=False)
    corpus = small.encode(examples if examples[0].labels else examples[:256])
    batches = [[corpus.examples[row] for row in rows] for rows in typical_batches(corpus)]
    runs = [(Served(each), inputs_of(load_tokenizer(each), batches, corpus.task.per_token)) for each in (whole, folder)]
    whole_seconds, seconds = seconds_per_example(runs)
    unknown = sum(item.tokens.count(small.tokenizer.unk_token_id) for item in corpus.items)
    costs = {
        "flops": small.about.get("flops", 1.0),
        "milliseconds": 1000 * seconds,
        "megabytes": served_bytes(folder) / 1e6,
        "speedup": whole_seconds / seconds,
        "size": served_bytes(folder) / served_bytes(whole),
        "unknown_tokens": unknown / int(corpus.lengths.sum()),
    }
    predicted = {Condition(name, language, small.pruned): runs[1][0].answers(corpus)}
    return Outcomes(language, corpus.labels, corpus.groups, corpus.whole_gold, predicted, {"costs": costs})
