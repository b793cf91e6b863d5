"""Choose one language's option."""

from collections.abc import Sequence
from pathlib import Path

from headprune.artifacts.masks import Mask
from headprune.artifacts.records import UNCOMPARED, DevAnswers
from headprune.evaluation.choice import choose, choose_without_labels


def main(
    budgets: dict[str, float],
    metric: str,
    margin: float,
    alpha: float,
    seed: int,
    choice: Path,
    answers: Sequence[Path] = (),
    transferred: Sequence[Path] = (),
) -> None:
    found = [DevAnswers.load(path) for path in answers]
    if any(each.gold for each in found):
        choose(found, budgets, metric, margin, alpha, seed).save(choice)
    else:
        origin = Mask.load(transferred[0]).about["from"] if transferred else UNCOMPARED
        choose_without_labels(found, budgets, margin, origin).save(choice)
