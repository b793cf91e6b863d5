"""Test one served model in ONNX Runtime, and measure it against the whole one."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.served_folder import MODEL_FILE
from headprune.evaluation.served import evaluate_served


def main(
    fitted: Path,
    whole: Path,
    served: str,
    language: str,
    outcomes: Path,
    test: Path | None = None,
    text: Path | None = None,
) -> None:
    if (fitted / MODEL_FILE).exists() and (examples := test or text):
        evaluate_served(served, language, fitted, whole, Examples.load(examples).items).save(outcomes)
    else:
        outcomes.touch()
