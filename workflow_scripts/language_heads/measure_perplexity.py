"""Run one language's test text with each set of heads closed."""

from pathlib import Path

from headprune.artifacts.records import HeadSets
from headprune.config.options import Compute, Encoding, Precision
from headprune.evaluation.testing import evaluate
from headprune.experiments.language_heads.perplexity import closed_set_conditions
from headprune.games.loading import load_game
from headprune.workflow.jobs import run_job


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


if __name__ == "__main__":
    run_job(main)
