"""Choose one language's option."""

from pathlib import Path

from headprune.artifacts.records import DevAnswers
from headprune.evaluation.choice import choose


def main(
    answers: list[Path], budgets: dict[str, float], metric: str, margin: float, alpha: float, seed: int, choice: Path
) -> None:
    choose([DevAnswers.load(path) for path in answers], budgets, metric, margin, alpha, seed).save(choice)
