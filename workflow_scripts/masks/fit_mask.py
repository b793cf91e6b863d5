"""Fit one language's mask by a method that gives a finished one."""

from pathlib import Path
from typing import Any

from headprune.artifacts.scores import HeadScores
from headprune.config.options import Compute, Encoding, Precision
from headprune.games.loading import load_game
from headprune.games.method_input import MethodInput
from headprune.methods.running import fit_mask
from headprune.methods.table import METHODS
from headprune.workflow.jobs import run_job


def main(
    checkpoint: Path,
    examples: Path,
    method: str,
    encoding: Encoding,
    precision: Precision,
    seed: int,
    compute: Compute,
    mask: Path,
    options: Any = None,
    ranking: Path | None = None,
) -> None:
    game = load_game(checkpoint, examples, encoding, precision, compute)
    given = MethodInput(game, seed, METHODS[method].parsed(options), HeadScores.load(ranking) if ranking else None)
    fit_mask(method, given).save(mask)


if __name__ == "__main__":
    run_job(main)
