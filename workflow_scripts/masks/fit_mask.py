"""Fit one language's mask by a method that gives a finished one."""

from pathlib import Path
from typing import Any

from headprune.artifacts.choices import DevAnswers
from headprune.artifacts.fingerprints import fingerprint
from headprune.artifacts.records import ModelCard
from headprune.artifacts.scores import HeadScores
from headprune.artifacts.versions import ALGORITHMS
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
    options: Any,
    encoding: Encoding,
    precision: Precision,
    seed: int,
    compute: Compute,
    state: Path,
    mask: Path,
    card: Path | None = None,
    ranking: Path | None = None,
    option: str = "",
    answers: Path | None = None,
) -> None:
    """With `card`, long work keeps its progress. `answers` gets the held-out ones, under the name `option`."""
    game, progress = load_game(checkpoint, examples, encoding, precision, compute), None
    scores = HeadScores.load(ranking) if ranking else None
    if card:
        data = game.corpus.as_state_key(), game.groups.tolist(), scores and scores.values.tolist()
        key = fingerprint(ALGORITHMS["options"], ModelCard.load(card).fingerprint, data, options, str(game.dtype), seed)
        progress = state / f"{method}-{key}.pt"
    fitted = fit_mask(method, MethodInput(game, seed, METHODS[method].parsed(options), scores, state=progress))
    fitted.mask.save(mask)
    if answers:
        DevAnswers.of(game.corpus, {option: fitted.held_out}).save(answers)


if __name__ == "__main__":
    run_job(main)
