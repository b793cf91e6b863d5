"""Tests a compact model as it is served."""

from collections.abc import Mapping, Sequence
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


def with_blank_labels(texts: Sequence[Example], label: str, per_token: bool) -> list[Example]:
    """Raw texts as examples that a classifier can encode. Their `label` means nothing."""
    if not per_token:
        return [Example(text.texts, (label,), text.origin) for text in texts]
    sentences = [(tuple(" ".join(text.texts).split()), text.origin) for text in texts]
    return [Example(words, (label,) * len(words), origin) for words, origin in sentences]


def held_out_texts(texts: list[Example]) -> list[Example]:
    """The first eighth of shuffled raw texts, and at most 1,000: those that agreement is measured on."""
    return texts[: min(max(1, len(texts) // 8), 1000)]


def served_answers(small: CompactModel, examples: list[Example]) -> list[np.ndarray]:
    """Each example's label ids from the served file. In fp32, the torch model gives the same without an export."""
    corpus = small.encode(examples)
    return small.answers(corpus) if small.about["precision"] == "fp32" else Served(small.served_file()).answers(corpus)


def summary_for_card(row: Mapping[Any, Any], alpha: float) -> dict[str, Any]:
    """What a model card says of a row of a test's summary."""
    return {key: row[key] for key in ("metric", "examples", "score", "delta", "ci_low", "ci_high")} | {"alpha": alpha}


def evaluate_served(name: str, language: str, folder: Path, whole: Path, examples: list[Example]) -> Outcomes:
    """The answers of the served model in `folder`, with its speed and size against the served `whole` model.

    Examples without labels only serve the timing.
    """
    small = CompactModel.load(folder, with_weights=False)
    if not examples[0].labels:
        examples = with_blank_labels(examples[:256], small.model.config.id2label[0], "label_piece" in small.about)
    corpus = small.encode(examples)
    batches = [[examples[row] for row in rows] for rows in typical_batches(corpus)]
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
