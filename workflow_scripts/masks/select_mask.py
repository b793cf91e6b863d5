"""Choose one language's mask from its Shapley values."""

from pathlib import Path

import numpy as np

from headprune.artifacts.scores import HeadScores
from headprune.config.options import Compute, Encoding, Precision, Selection
from headprune.games.loading import load_game
from headprune.metrics.table import METRICS
from headprune.selection.rules import select
from headprune.workflow.jobs import run_job


def main(
    checkpoint: Path,
    dev: Path,
    scores: Path,
    selection: Selection,
    encoding: Encoding,
    metric: str,
    precision: Precision,
    compute: Compute,
    mask: Path,
) -> None:
    def dev_score(masks: np.ndarray) -> np.ndarray:
        return load_game(checkpoint, dev, encoding, precision, compute).score(masks, metric)

    select(HeadScores.load(scores), selection, dev_score, METRICS[metric].sign).save(mask)


if __name__ == "__main__":
    run_job(main)
