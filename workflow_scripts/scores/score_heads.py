"""Rank the heads by one method, on one language's dev subset."""

from pathlib import Path
from typing import Any

from headprune.config.options import Compute, Encoding, Precision
from headprune.games.loading import load_game
from headprune.games.method_input import MethodInput
from headprune.methods.running import rank_heads
from headprune.methods.table import METHODS
from headprune.workflow.jobs import run_job


def main(
    checkpoint: Path,
    dev: Path,
    method: str,
    encoding: Encoding,
    precision: Precision,
    seed: int,
    compute: Compute,
    scores: Path,
    options: Any = None,
) -> None:
    game = load_game(checkpoint, dev, encoding, precision, compute)
    rank_heads(method, MethodInput(game, seed, METHODS[method].parsed(options))).save(scores)


if __name__ == "__main__":
    run_job(main)
