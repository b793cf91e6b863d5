"""Train one language's soft mask, or its random control."""

from pathlib import Path

from headprune.artifacts.scores import HeadScores
from headprune.config.experiments import SoftMask
from headprune.config.options import Compute, Encoding, Precision
from headprune.games.loading import load_game
from headprune.scoring.learned import soft_mask
from headprune.workflow.jobs import run


def main(
    checkpoint: Path,
    train: Path,
    scores: Path,
    method: str,
    options: SoftMask,
    encoding: Encoding,
    precision: Precision,
    seed: int,
    compute: Compute,
    mask: Path,
) -> None:
    game = load_game(checkpoint, train, encoding, precision, compute)
    soft_mask(game, HeadScores.load(scores).values if method == "soft" else None, options, seed).save(mask)


if __name__ == "__main__":
    run(main)
