"""Check one language for what fakes or hides a gain."""

from functools import partial
from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.outcomes import Outcomes
from headprune.artifacts.records import DevAnswers
from headprune.config.blocks import Compute, Encoding, Precision
from headprune.engines.loading import GameMaker
from headprune.evaluation.diagnostics import diagnose
from headprune.evaluation.testing import open_store


def main(
    checkpoint: Path,
    card: Path,
    dev: Path,
    test: Path,
    outcomes: Path,
    encoding: Encoding,
    precision: Precision,
    metric: str,
    compute: Compute,
    state: Path,
    diagnostics: Path,
    answers: Path | None = None,
) -> None:
    game_for = GameMaker(checkpoint, encoding.task, precision, compute)
    splits = Examples.load(dev), Examples.load(test)
    dev_answers, store_for = DevAnswers.load(answers) if answers else None, partial(open_store, state, card)
    diagnose(game_for, *splits, Outcomes.load(outcomes), encoding, metric, dev_answers, store_for).save(diagnostics)
