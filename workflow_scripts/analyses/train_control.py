"""Fine-tune on all of one language's dev subset, and keep the whole checkpoint."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.config.blocks import Compute, Encoding, Finetune
from headprune.models.checkpoints import load_tokenizer, save_checkpoint
from headprune.models.devices import pick_device
from headprune.models.fetching import label_names_of
from headprune.training.finetuning import tuned_model


def main(
    checkpoint: Path,
    dev: Path,
    encoding: Encoding,
    control: Finetune,
    seed: int,
    compute: Compute,
    state: Path,
    tuned: Path,
) -> None:
    examples, labels, device = Examples.load(dev).items, label_names_of(checkpoint), pick_device(compute)
    model = tuned_model(checkpoint, examples, labels, encoding, control, seed, device, state, keeps_rare_labels=True)
    save_checkpoint(model, load_tokenizer(checkpoint), tuned)
