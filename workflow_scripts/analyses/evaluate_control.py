"""Test a model that was fine-tuned on the dev subset, beside the unpruned one."""

from pathlib import Path

from headprune.config.options import Compute, Encoding, Precision
from headprune.evaluation.testing import evaluate_rival, open_store
from headprune.games.loading import load_game
from headprune.models.checkpoints import load_model
from headprune.workflow.jobs import run_job


def main(
    checkpoint: Path,
    card: Path,
    tuned: Path,
    test: Path,
    encoding: Encoding,
    precision: Precision,
    language: str,
    compute: Compute,
    state: Path,
    outcomes: Path,
) -> None:
    game = load_game(checkpoint, test, encoding, precision, compute)
    rival = load_model(tuned, encoding.task).to(game.device)
    evaluate_rival(game, rival, "finetune", language, open_store(state, card, game)).save(outcomes)


if __name__ == "__main__":
    run_job(main)
