"""Trace each method's pruning curve on one language's test examples."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.masks import Mask
from headprune.artifacts.outcomes import Condition
from headprune.artifacts.scores import HeadScores
from headprune.config.blocks import Compute, Encoding, Precision
from headprune.data.subsets import capped
from headprune.engines.loading import GameMaker
from headprune.evaluation.testing import curve_masks, evaluate_masks, open_store


def main(
    checkpoint: Path,
    card: Path,
    test: Path,
    scores: list[Path],
    curves: list[str],
    encoding: Encoding,
    precision: Precision,
    points: int,
    size: int | None,
    seed: int,
    language: str,
    compute: Compute,
    state: Path,
    outcomes: Path,
) -> None:
    game = GameMaker(checkpoint, encoding.task, precision, compute)(capped(Examples.load(test), size, seed), encoding)
    masks: dict[Condition, Mask] = {}
    for method, path in zip(curves, scores, strict=True):
        masks |= curve_masks(HeadScores.load(path), method, language, points)
    evaluate_masks(game, language, masks, open_store(state, card, game)).save(outcomes)
