"""Score one language's heads by gradient size."""

from pathlib import Path

from headprune.config.study import Compute, Encoding, Precision
from headprune.games.loading import load_game
from headprune.scoring.gradient import gradient_scores
from headprune.workflow.jobs import run


def main(checkpoint: Path, dev: Path, encoding: Encoding, precision: Precision, compute: Compute, scores: Path) -> None:
    gradient_scores(load_game(checkpoint, dev, encoding, precision, compute)).save(scores)


if __name__ == "__main__":
    run(main)
