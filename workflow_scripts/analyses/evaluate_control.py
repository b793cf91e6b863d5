"""Test a model that was fine-tuned on the dev subset, beside the unpruned one."""

from pathlib import Path

from headprune.config.blocks import Compute, Encoding, Precision
from headprune.engines.loading import load_game
from headprune.evaluation.testing import evaluate_rival, open_store
from headprune.models.checkpoints import load_model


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
