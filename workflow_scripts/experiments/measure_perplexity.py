"""Run one language's test text with each set of heads closed."""

from pathlib import Path

from headprune.artifacts.records import HeadSets
from headprune.config.blocks import Compute, Encoding, Precision
from headprune.engines.loading import load_game
from headprune.evaluation.testing import evaluate
from headprune.experiments.language_heads.head_sets import closed_set_conditions


def main(
    checkpoint: Path,
    test: Path,
    sets: Path,
    encoding: Encoding,
    precision: Precision,
    language: str,
    seed: int,
    compute: Compute,
    outcomes: Path,
) -> None:
    game = load_game(checkpoint, test, encoding, precision, compute)
    evaluate(game, language, closed_set_conditions(HeadSets.load(sets), game.layout, len(game.corpus), seed)).save(
        outcomes
    )
