"""Fine-tune on one language's dev subset, and test it beside the unpruned model."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.config.options import Compute, Encoding, Finetune, Precision
from headprune.evaluation.testing import evaluate_rival
from headprune.games.loading import load_game
from headprune.training.finetuning import tuned_model
from headprune.workflow.jobs import run_job


def main(
    checkpoint: Path,
    dev: Path,
    test: Path,
    encoding: Encoding,
    precision: Precision,
    control: Finetune,
    seed: int,
    language: str,
    compute: Compute,
    state: Path,
    outcomes: Path,
) -> None:
    game = load_game(checkpoint, test, encoding, precision, compute)
    examples = Examples.load(dev).items
    tuned = tuned_model(checkpoint, examples, game.corpus.labels, encoding, control, seed, game.device, state)
    evaluate_rival(game, tuned, "finetune", language).save(outcomes)


if __name__ == "__main__":
    run_job(main)
