"""Write a checkpoint with one language's mask folded in."""

from pathlib import Path

from headprune.config.data import TaskName
from headprune.models.checkpoints import load_model, load_tokenizer, save_checkpoint
from headprune.models.masking import fold_mask
from headprune.workflow.jobs import run


def main(checkpoint: Path, mask: Path, task: TaskName, folder: Path) -> None:
    model = load_model(checkpoint, task)
    fold_mask(model, mask)
    save_checkpoint(model, load_tokenizer(checkpoint), folder)


if __name__ == "__main__":
    run(main)
