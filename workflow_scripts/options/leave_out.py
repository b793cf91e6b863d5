"""Run the source language's mask, and the one that the other languages pool, on one language's dev subset."""

from collections.abc import Sequence
from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.masks import Mask, open_mask
from headprune.artifacts.outcomes import UNPRUNED
from headprune.artifacts.records import POOLED, SOURCE, DevAnswers
from headprune.artifacts.scores import HeadScores
from headprune.config.blocks import Compute, Encoding, Precision, Selection
from headprune.data.subsets import mixed
from headprune.engines.features import masked_answers
from headprune.engines.loading import GameMaker
from headprune.scoring.pooling import pooled
from headprune.scoring.selection import select


def main(
    checkpoint: Path,
    dev: Path,
    selection: Selection,
    encoding: Encoding,
    metric: str,
    precision: Precision,
    compute: Compute,
    answers: Path,
    other_dev: Sequence[Path] = (),
    other_scores: Sequence[Path] = (),
    source: Path | None = None,
) -> None:
    game_for, masks = GameMaker(checkpoint, encoding.task, precision, compute), {}
    if source:
        masks[SOURCE] = Mask.load(source)
    if other_scores:
        values = pooled([HeadScores.load(path) for path in other_scores])
        examples = mixed([Examples.load(path) for path in other_dev])
        masks[POOLED] = select(values, selection, lambda: game_for(examples, encoding), metric)
    game = game_for(Examples.load(dev), encoding)
    masks[UNPRUNED.method] = open_mask(game.identity)
    found = masked_answers(game, list(masks.values()))
    DevAnswers.of(game.corpus, dict(zip(masks, found, strict=True))).save(answers)
