"""Rank the heads by one method, on one language's dev subset."""

from pathlib import Path
from typing import Any

from headprune.config.blocks import Compute, Encoding, Precision
from headprune.engines.loading import load_game
from headprune.engines.method_input import MethodInput
from headprune.scoring.methods import METHODS
from headprune.scoring.running import rank_heads


def main(
    checkpoint: Path,
    dev: Path,
    method: str,
    encoding: Encoding,
    precision: Precision,
    seed: int,
    compute: Compute,
    scores: Path,
    settings: Any = None,
) -> None:
    game = load_game(checkpoint, dev, encoding, precision, compute)
    rank_heads(method, MethodInput(game, seed, METHODS[method].parsed(settings))).save(scores)
