"""Run masks on one language's test examples, or on the first `size`."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np

from headprune.artifacts.masks import Mask
from headprune.artifacts.outcomes import Condition
from headprune.config.options import Compute, Encoding, Precision
from headprune.evaluation.testing import evaluate, mask_conditions
from headprune.games.loading import load_game
from headprune.models.masking import fold_mask
from headprune.workflow.jobs import run_job


def main(
    checkpoint: Path,
    test: Path,
    encoding: Encoding,
    precision: Precision,
    language: str,
    compute: Compute,
    outcomes: Path,
    masks: Sequence[Path] = (),
    methods: Sequence[str] = (),
    mask_languages: Sequence[str] = (),
    folded: Path | None = None,
    size: int | None = None,
) -> None:
    """`masks` has a file for each of `methods` and, within that, for each of `mask_languages` or the language itself.

    `folded` is a mask that belongs to the checkpoint, as L0's does, and so holds in every condition.
    """
    game = load_game(checkpoint, test, encoding, precision, compute, size)
    if folded:
        fold_mask(game.model, folded)
    conditions: dict[Condition, np.ndarray] = {}
    for (method, owner), path in zip(product(methods, mask_languages or [language]), masks, strict=True):
        conditions |= mask_conditions(Mask.load(path), method, owner)
    evaluate(game, language, conditions).save(outcomes)


if __name__ == "__main__":
    run_job(main)
