"""Run masks, stored as METHOD/LANG.json, on one language's test examples, or on the first `size`."""

from pathlib import Path

import numpy as np

from headprune.artifacts.masks import Mask
from headprune.artifacts.outcomes import Run
from headprune.config.options import Compute, Encoding, Precision
from headprune.evaluation import evaluate, mask_runs
from headprune.games.loading import load_game
from headprune.workflow.jobs import run


def main(
    checkpoint: Path,
    test: Path,
    masks: list[Path],
    encoding: Encoding,
    precision: Precision,
    language: str,
    compute: Compute,
    size: int | None,
    outcomes: Path,
) -> None:
    runs: dict[Run, np.ndarray] = {}
    for path in masks:
        runs |= mask_runs(Mask.load(path), method=path.parent.name, language=path.stem)
    evaluate(load_game(checkpoint, test, encoding, precision, compute, size), language, runs).save(outcomes)


if __name__ == "__main__":
    run(main)
