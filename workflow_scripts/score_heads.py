"""Give each head one number, on one language's dev subset."""

from pathlib import Path

from headprune.config.options import Compute, Encoding, Precision
from headprune.games.loading import load_game
from headprune.scoring.methods import method_scores
from headprune.workflow.jobs import run


def main(
    checkpoint: Path,
    dev: Path,
    method: str,
    encoding: Encoding,
    precision: Precision,
    seed: int,
    compute: Compute,
    scores: Path,
) -> None:
    method_scores(method, load_game(checkpoint, dev, encoding, precision, compute), seed).save(scores)


if __name__ == "__main__":
    run(main)
