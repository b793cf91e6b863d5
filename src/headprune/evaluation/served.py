"""Tests a compact model as it is served."""

import tempfile
from pathlib import Path

import numpy as np

from headprune.artifacts.examples import Example
from headprune.artifacts.outcomes import Condition, Outcomes
from headprune.compact.model import CompactModel
from headprune.compact.onnx import (
    MODEL_FILE,
    Served,
    inputs_of,
    seconds_per_example,
    served_bytes,
    typical_batches,
    write_onnx,
)
from headprune.models.checkpoints import load_tokenizer


def served_answers(small: CompactModel, examples: list[Example], folder: Path | None = None) -> list[np.ndarray]:
    """Each example's label ids, from the served file in `folder`. Without one, from a file that is made for this."""
    corpus = small.encode(examples)
    if folder:
        return Served(folder).answers(corpus)
    if small.about["precision"] == "fp32":
        return small.answers(corpus)
    with tempfile.TemporaryDirectory() as scratch:
        write_onnx(small.model, small.tokenizer.model_input_names, small.about["precision"], Path(scratch, MODEL_FILE))
        return Served(Path(scratch)).answers(corpus)


def evaluate_served(name: str, language: str, folder: Path, whole: Path, examples: list[Example]) -> Outcomes:
    """The answers of the compact model in `folder`, with its speed and size against the served `whole` model."""
    small = CompactModel.load(folder)
    corpus = small.encode(examples)
    batches = [[examples[row] for row in rows] for rows in typical_batches(corpus)]
    runs = [(Served(each), inputs_of(load_tokenizer(each), batches, corpus.task.per_token)) for each in (whole, folder)]
    whole_seconds, seconds = seconds_per_example(runs)
    unknown = sum(item.tokens.count(small.tokenizer.unk_token_id) for item in corpus.items)
    costs = {
        "flops": small.about["flops"],
        "speedup": whole_seconds / seconds,
        "size": served_bytes(folder) / served_bytes(whole),
        "unknown_tokens": unknown / int(corpus.lengths.sum()),
    }
    predicted = {Condition(name, language, small.pruned): runs[1][0].answers(corpus)}
    about = {"costs": costs, "seconds_per_example": seconds, "bytes": served_bytes(folder)}
    return Outcomes(language, corpus.labels, corpus.groups, corpus.whole_gold, predicted, about)
