"""Choose the mask that languages without labels get."""

from collections.abc import Sequence
from pathlib import Path

from headprune.artifacts.choices import DevAnswers
from headprune.evaluation.transfer import choose_transfer
from headprune.workflow.jobs import run_job


def main(languages: list[str], metric: str, seed: int, choice: Path, answers: Sequence[Path] = ()) -> None:
    choose_transfer(dict(zip(languages, map(DevAnswers.load, answers), strict=True)), metric, seed).save(choice)


if __name__ == "__main__":
    run_job(main)
