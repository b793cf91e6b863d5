"""Test one compact model in ONNX Runtime, and measure it against the whole one."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.evaluation.served import evaluate_served


def main(test: Path, fitted: Path, whole: Path, budget: str, language: str, outcomes: Path) -> None:
    evaluate_served(budget, language, fitted, whole, Examples.load(test).items).save(outcomes)
