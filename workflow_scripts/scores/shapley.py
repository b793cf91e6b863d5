"""Estimate one language's Shapley values, or make the measurements of one shard or of the screen that shards share."""

from collections.abc import Sequence
from pathlib import Path

from headprune.artifacts.records import ModelCard
from headprune.config.blocks import Compute, Encoding, Shapley
from headprune.engines.loading import load_game
from headprune.scoring.shapley import estimate, open_sampling_state, shapley_scores


def main(
    checkpoint: Path,
    card: Path,
    dev: Path,
    encoding: Encoding,
    shapley: Shapley,
    seed: int,
    language: str,
    state_name: str,
    compute: Compute,
    state: Path,
    parts: Sequence[Path] = (),
    shard: tuple[int, int] | None = None,
    part: Path | None = None,
    scores: Path | None = None,
) -> None:
    """`state_name` names the job's state, since jobs that may run at once cannot share a file."""
    game = load_game(checkpoint, dev, encoding, shapley.precision, compute)
    measured = open_sampling_state(
        state / f"{language}.{state_name}", game, ModelCard.load(card).fingerprint, shapley, seed, parts
    )
    if scores:
        shapley_scores(game, shapley, seed, measured).save(scores)
    else:
        estimate(game, shapley, seed, measured, shard)
        measured.save(part)
