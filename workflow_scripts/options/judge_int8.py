"""Note the int8 file's answers on one language's dev subset, or its agreement with the fp32 file on raw text."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.records import DevAnswers
from headprune.artifacts.served_folder import MODEL_FILE
from headprune.compact.model import CompactModel
from headprune.compact.onnx import Served
from headprune.evaluation.choice import agreement_of
from headprune.evaluation.served import held_out_texts


def main(
    whole: Path, fitted: Path, metric: str, seed: int, answers: Path, dev: Path | None = None, text: Path | None = None
) -> None:
    found = DevAnswers()
    model = CompactModel.load(fitted, with_weights=False) if (fitted / MODEL_FILE).exists() else None
    if model and dev:
        corpus = model.encode(Examples.load(dev).items)
        found = DevAnswers.of(corpus, {"int8": dict(enumerate(Served(fitted).answers(corpus)))})
    elif model and text:
        corpus = model.encode(held_out_texts(Examples.load(text).items))
        said, due = (Served(each).answers(corpus) for each in (fitted, whole))
        found.agreement["int8"] = agreement_of(said, due, corpus.labels, metric, seed)
    found.save(answers)
