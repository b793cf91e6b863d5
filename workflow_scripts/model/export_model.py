"""Write a checkpoint with one language's mask folded in."""

from pathlib import Path

from headprune.artifacts.masks import Mask
from headprune.models.checkpoints import load_model, load_tokenizer, save_checkpoint
from headprune.models.masking import fold_mask
from headprune.workflow.jobs import run_job


def main(checkpoint: Path, mask: Path, task: str, folder: Path) -> None:
    # Gates of 0 and 1 fold into any precision exactly, so a large model can keep its size.
    found = Mask.load(mask)
    is_exact = set(found.gates.flat) <= {0, 1} and found.neurons is None and not found.output
    model = load_model(checkpoint, task, dtype="auto" if is_exact else "float32")
    fold_mask(model, mask)
    if found.label_piece:
        model.config.label_piece = found.label_piece
    save_checkpoint(model, load_tokenizer(checkpoint), folder)


if __name__ == "__main__":
    run_job(main)
