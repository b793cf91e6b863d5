"""Run one language's options on its test examples."""

from pathlib import Path

from headprune.artifacts.masks import Mask
from headprune.config.options import Compute, Encoding, Precision
from headprune.evaluation.testing import evaluate_options
from headprune.games.loading import load_game
from headprune.workflow.jobs import run_job


def main(
    checkpoint: Path,
    test: Path,
    masks: list[Path],
    options: list[str],
    encoding: Encoding,
    precision: Precision,
    language: str,
    compute: Compute,
    outcomes: Path,
) -> None:
    game = load_game(checkpoint, test, encoding, precision, compute)
    evaluate_options(game, language, dict(zip(options, map(Mask.load, masks), strict=True))).save(outcomes)


if __name__ == "__main__":
    run_job(main)
