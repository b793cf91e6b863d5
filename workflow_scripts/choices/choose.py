"""Choose one language's option."""

from pathlib import Path

from headprune.artifacts.choices import DevAnswers
from headprune.evaluation.choice import choose
from headprune.workflow.jobs import run_job


def main(
    answers: list[Path], budgets: dict[str, float], metric: str, margin: float, alpha: float, seed: int, choice: Path
) -> None:
    choose([DevAnswers.load(path) for path in answers], budgets, metric, margin, alpha, seed).save(choice)


if __name__ == "__main__":
    run_job(main)
