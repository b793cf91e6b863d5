"""Run one steering experiment on one language's held-out questions."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.records import HeadSets
from headprune.config.experiments import Lahis
from headprune.config.options import Compute, Encoding, Precision
from headprune.experiments.language_heads.conflicts import conflicting_questions
from headprune.experiments.language_heads.steering import steered_outcomes
from headprune.games.loading import GameMaker
from headprune.metrics.text import check_identifiable
from headprune.workflow.jobs import run_job


def main(
    checkpoint: Path,
    sets: Path,
    test: Path,
    originals: Path,
    experiment: str,
    encoding: Encoding,
    source_encoding: Encoding,
    options: Lahis,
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
    encoding = encoding.model_copy(update={"max_new_tokens": options.steering_tokens})
    game = game_for(Examples(questions[: options.test_questions]), encoding)
    steered_outcomes(game, HeadSets.load(sets), language, options.enhance, seed).save(outcomes)


if __name__ == "__main__":
    run_job(main)
