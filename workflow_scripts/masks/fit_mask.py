"""Fit one language's mask by a method that gives a finished one."""

from pathlib import Path
from typing import Any

from headprune.artifacts.fingerprints import ALGORITHMS, fingerprint
from headprune.artifacts.records import DevAnswers, ModelCard
from headprune.artifacts.scores import HeadScores
from headprune.config.blocks import Compute, Encoding, Precision
from headprune.engines.loading import load_game
from headprune.engines.method_input import MethodInput
from headprune.scoring.methods import METHODS
from headprune.scoring.running import fit_mask


def main(
    checkpoint: Path,
    examples: Path,
    method: str,
    settings: Any,
    encoding: Encoding,
    precision: Precision,
    seed: int,
    compute: Compute,
    state: Path,
    mask: Path,
    card: Path | None = None,
    ranking: Path | None = None,
    answers: Path | None = None,
) -> None:
    """`answers` gets the held-out ones."""
    game = load_game(checkpoint, examples, encoding, precision, compute)
    scores = HeadScores.load(ranking) if ranking else None
    data = game.corpus.as_state_key(), game.groups.tolist(), str(game.dtype)
    key = fingerprint(ALGORITHMS["options"], card and ModelCard.load(card).fingerprint, data, settings, seed)
    progress = state / f"{method}-{key}.pt"
    fitted = fit_mask(method, MethodInput(game, seed, METHODS[method].parsed(settings), scores, state=progress))
    fitted.mask.save(mask)
    # The mask holds the same weights, in half the space.
    progress.unlink(missing_ok=True)
    if answers:
        DevAnswers.of(game.corpus, {method: fitted.held_out}).save(answers)
