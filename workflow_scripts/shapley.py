"""Estimate one language's Shapley values. With shards, this only merges their measurements."""

from pathlib import Path

from headprune.artifacts.records import ModelCard
from headprune.config.options import Compute, Encoding, Shapley
from headprune.games.loading import load_game
from headprune.scoring.shapley import open_ledger, shapley_scores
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
    compute: Compute,
    state: Path,
    scores: Path,
) -> None:
    game = load_game(checkpoint, dev, encoding, shapley.precision, compute)
    stem = state / f"{language}.{scores.parent.name}"
    ledger = open_ledger(stem, game, ModelCard.load(card).fingerprint, shapley, seed, parts)
    shapley_scores(game, shapley, seed, ledger).save(scores)


if __name__ == "__main__":
    run(main)
