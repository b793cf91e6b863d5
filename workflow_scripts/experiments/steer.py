"""Run one steering experiment on one language's held-out questions."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.records import HeadSets
from headprune.config.blocks import Compute, Encoding, Precision
from headprune.config.experiments import Lahis
from headprune.engines.loading import GameMaker
from headprune.experiments.language_heads.conflicts import conflicting_questions
from headprune.experiments.language_heads.steering import steered_outcomes
from headprune.tasks.text_metrics import check_identifiable


def main(
    checkpoint: Path,
    sets: Path,
    test: Path,
    originals: Path,
    experiment: str,
    encoding: Encoding,
    source_encoding: Encoding,
    settings: Lahis,
    precision: Precision,
    language: str,
    seed: int,
    compute: Compute,
    outcomes: Path,
) -> None:
    if experiment == "off_target":
        check_identifiable(language)
    game_for, questions = GameMaker(checkpoint, encoding.task, precision, compute), Examples.load(test).items
    if experiment == "conflict":
        questions = conflicting_questions(Examples.load(originals).items, questions, game_for.tokenizer, encoding, seed)
        encoding = source_encoding.model_copy(update={"context_length": None})
    encoding = encoding.model_copy(update={"max_new_tokens": settings.steering_tokens})
    game = game_for(Examples(questions[: settings.test_questions]), encoding)
    steered_outcomes(game, HeadSets.load(sets), language, settings.enhance, seed).save(outcomes)
