"""Trace each method's pruning curve on one language's test examples."""

from pathlib import Path

import numpy as np

from headprune.artifacts.examples import Examples
from headprune.artifacts.outcomes import Run
from headprune.artifacts.scores import HeadScores
from headprune.config.options import Compute, Encoding, Precision
from headprune.data.subsets import capped
from headprune.evaluation import curve_runs, evaluate
from headprune.games.loading import GameMaker
from headprune.workflow.jobs import run


def main(
    checkpoint: Path,
    test: Path,
    scores: list[Path],
    encoding: Encoding,
    precision: Precision,
    points: int,
    size: int | None,
    seed: int,
    language: str,
    compute: Compute,
    outcomes: Path,
) -> None:
    game = GameMaker(checkpoint, encoding.task, precision, compute)(capped(Examples.load(test), size, seed), encoding)
    runs: dict[Run, np.ndarray] = {}
    for path in scores:
        runs |= curve_runs(HeadScores.load(path), path.parent.name, language, points)
    evaluate(game, language, runs).save(outcomes)


if __name__ == "__main__":
    run(main)
