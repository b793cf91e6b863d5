"""Test one model of the L0 sweep as it would be shipped, with its gates folded in."""

from pathlib import Path

from headprune.config.options import Compute, Encoding, Precision
from headprune.evaluation import evaluate
from headprune.games.loading import load_game
from headprune.models.masking import fold_mask
from headprune.workflow.jobs import run


def main(
    checkpoint: Path,
    mask: Path,
    test: Path,
    encoding: Encoding,
    precision: Precision,
    language: str,
    compute: Compute,
    outcomes: Path,
) -> None:
    game = load_game(checkpoint, test, encoding, precision, compute)
    fold_mask(game.model, mask)
    evaluate(game, language, {}).save(outcomes)


if __name__ == "__main__":
    run(main)
