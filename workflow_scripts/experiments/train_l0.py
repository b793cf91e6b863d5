"""Learn gates, and weights if the config says so, under one penalty."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.config.blocks import Compute, Encoding
from headprune.config.experiments import L0
from headprune.models.checkpoints import load_tokenizer, save_checkpoint
from headprune.models.devices import pick_device
from headprune.training.finetuning import l0_pruned


def main(
    checkpoint: Path,
    train: Path,
    encoding: Encoding,
    settings: L0,
    penalty: float,
    seed: int,
    compute: Compute,
    state: Path,
    mask: Path,
    trained: Path | None = None,
) -> None:
    device = pick_device(compute)
    model, gates = l0_pruned(checkpoint, Examples.load(train), encoding, settings, penalty, seed, device, state)
    if trained:
        save_checkpoint(model, load_tokenizer(checkpoint), trained)
    gates.save(mask)
