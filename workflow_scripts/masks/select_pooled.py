"""Choose the mask that all languages share."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.scores import HeadScores
from headprune.config.blocks import Compute, Encoding, Precision, Selection
from headprune.data.subsets import mixed
from headprune.engines.loading import GameMaker
from headprune.engines.model_game import ModelGame
from headprune.scoring.selection import select


def main(
    checkpoint: Path,
    dev: list[Path],
    scores: Path,
    selection: Selection,
    encoding: Encoding,
    metric: str,
    precision: Precision,
    compute: Compute,
    masks: list[Path],
) -> None:
    def game() -> ModelGame:
        examples = mixed([Examples.load(path) for path in dev])
        return GameMaker(checkpoint, encoding.task, precision, compute)(examples, encoding)

    mask = select(HeadScores.load(scores), selection, game, metric)
    for path in masks:
        mask.save(path)
