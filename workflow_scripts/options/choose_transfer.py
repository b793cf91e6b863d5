"""Choose the mask that languages without labels get."""

from collections.abc import Sequence
from pathlib import Path

from headprune.artifacts.records import DevAnswers
from headprune.evaluation.choice import choose_transfer


def main(languages: list[str], metric: str, seed: int, choice: Path, answers: Sequence[Path] = ()) -> None:
    choose_transfer(dict(zip(languages, map(DevAnswers.load, answers), strict=True)), metric, seed).save(choice)
