"""Fit one language's compact model, and note its served file's answers on the dev examples that it has not seen."""

from pathlib import Path

from headprune.artifacts.fingerprints import ALGORITHMS, fingerprint
from headprune.artifacts.records import DevAnswers, ModelCard
from headprune.compact.recipe import Material, fit_compact
from headprune.config.blocks import Compact, Compute, Encoding, Precision
from headprune.engines.loading import load_game
from headprune.evaluation.served import served_answers


def main(
    checkpoint: Path,
    card: Path,
    dev: Path,
    compact: Compact,
    encoding: Encoding,
    precision: Precision,
    seed: int,
    compute: Compute,
    state: Path,
    budget: str,
    language: str,
    source: str,
    folder: Path,
    answers: Path,
) -> None:
    game = load_game(checkpoint, dev, encoding, precision, compute)
    corpus = game.corpus
    # The vocabulary and the precision only decide what is written, so changing them trains nothing.
    training = compact.flops, compact.steps, corpus.as_state_key(), corpus.groups.tolist(), str(game.dtype), seed
    key = fingerprint(ALGORITHMS["options"], ModelCard.load(card).fingerprint, training)
    small, held_out = fit_compact(game.model, Material(corpus), compact, seed, game.dtype, state / f"compact-{key}.pt")
    small.about.update(source=source, language=language)
    small.save(folder)
    found = served_answers(small, [corpus.examples[row] for row in held_out], folder)
    DevAnswers.of(corpus, {budget: dict(zip(held_out.tolist(), found, strict=True))}).save(answers)
