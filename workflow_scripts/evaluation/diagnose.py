"""Check one language for what fakes or hides a gain."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.outcomes import Outcomes
from headprune.config.options import Compute, Encoding, Precision
from headprune.evaluation.diagnostics import diagnose
from headprune.games.loading import GameMaker
from headprune.workflow.jobs import run_job


def main(
    checkpoint: Path,
    dev: Path,
    test: Path,
    outcomes: Path,
    encoding: Encoding,
    precision: Precision,
    metric: str,
    compute: Compute,
    diagnostics: Path,
) -> None:
    game_for = GameMaker(checkpoint, encoding.task, precision, compute)
    splits = Examples.load(dev), Examples.load(test)
    diagnose(game_for, *splits, Outcomes.load(outcomes), encoding, metric).save(diagnostics)


if __name__ == "__main__":
    run_job(main)
