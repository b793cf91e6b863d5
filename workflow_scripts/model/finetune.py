"""Fine-tune the model on the source language."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.records import Labels
from headprune.config.blocks import Compute, Encoding, Finetune
from headprune.data.labels import match_labels
from headprune.models.checkpoints import load_tokenizer, save_checkpoint
from headprune.models.devices import pick_device
from headprune.training.finetuning import tuned_model


def main(
    base: Path,
    train: Path,
    names: Path,
    encoding: Encoding,
    finetune: Finetune,
    seed: int,
    compute: Compute,
    state: Path,
    checkpoint: Path,
) -> None:
    labels = Labels.load(names).names
    examples = match_labels(Examples.load(train), labels).items
    model = tuned_model(base, examples, labels, encoding, finetune, seed, pick_device(compute), state)
    save_checkpoint(model, load_tokenizer(base), checkpoint)
