"""Make one shard's measurements, or the screen that all shards share."""

from pathlib import Path

from headprune.artifacts.records import ModelCard
from headprune.config.options import Compute, Encoding, Shapley
from headprune.games.loading import load_game
from headprune.scoring.shapley import estimate, open_ledger
from headprune.workflow.jobs import run


def main(
    checkpoint: Path,
    card: Path,
    dev: Path,
    parts: list[Path],
    encoding: Encoding,
    shapley: Shapley,
    seed: int,
    language: str,
    shard: tuple[int, int] | None,
    compute: Compute,
    state: Path,
    part: Path,
) -> None:
    game = load_game(checkpoint, dev, encoding, shapley.precision, compute)
    stem = state / f"{language}.{part.stem}"
    ledger = open_ledger(stem, game, ModelCard.load(card).fingerprint, shapley, seed, parts)
    estimate(game, shapley, seed, ledger, shard)
    ledger.save(part)


if __name__ == "__main__":
    run(main)
