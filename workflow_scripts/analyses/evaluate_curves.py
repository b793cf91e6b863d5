"""Trace each method's pruning curve on one language's test examples."""

from pathlib import Path

import numpy as np

from headprune.artifacts.examples import Examples
from headprune.artifacts.outcomes import Condition
from headprune.artifacts.scores import HeadScores
from headprune.config.options import Compute, Encoding, Precision
from headprune.data.subsets import capped
from headprune.evaluation.testing import curve_conditions, evaluate
from headprune.games.loading import GameMaker
from headprune.workflow.jobs import run_job


def main(
    checkpoint: Path,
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
    outcomes: Path,
) -> None:
    game = GameMaker(checkpoint, encoding.task, precision, compute)(capped(Examples.load(test), size, seed), encoding)
    conditions: dict[Condition, np.ndarray] = {}
    for method, path in zip(curves, scores, strict=True):
        conditions |= curve_conditions(HeadScores.load(path), method, language, points)
    evaluate(game, language, conditions).save(outcomes)


if __name__ == "__main__":
    run_job(main)
