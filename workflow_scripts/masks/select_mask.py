"""Choose one language's mask from its Shapley values."""

from functools import partial
from pathlib import Path

from headprune.artifacts.scores import HeadScores
from headprune.config.blocks import Compute, Encoding, Precision, Selection
from headprune.engines.loading import load_game
from headprune.scoring.selection import select


def main(
    checkpoint: Path,
    dev: Path,
    scores: Path,
    selection: Selection,
    encoding: Encoding,
    metric: str,
    precision: Precision,
    compute: Compute,
    mask: Path,
) -> None:
    game = partial(load_game, checkpoint, dev, encoding, precision, compute)
    select(HeadScores.load(scores), selection, game, metric).save(mask)
