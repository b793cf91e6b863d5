"""An option as a checkpoint that stock Transformers loads, with a note of what its caller must do."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from transformers import PreTrainedModel

from headprune.artifacts.choices import Choice
from headprune.artifacts.files import write_text
from headprune.artifacts.masks import Mask
from headprune.config.options import Encoding
from headprune.models.anatomy import output_layer, usable_positions
from headprune.models.checkpoints import load_model, load_tokenizer, save_checkpoint
from headprune.models.masking import fold_mask, output_change
from headprune.tasks import TASKS
from headprune.tasks.tagging import word_gap

_READING = {
    "first": "Read each word's tag at its first token.",
    "first_nonblank": "Read each word's tag at its first token that is not a bare word marker (`▁` or `Ġ`).",
}


def shipped_files(
    checkpoint: Path, masks: Sequence[Path], choice: Path | None, tuned: Path | None
) -> tuple[str, Path, Mask | None]:
    """The name, the checkpoint and the mask of the option that `choice` names, or else of the only mask."""
    by_name = {path.parent.name: path for path in masks}
    name = Choice.load(choice).chosen if choice else next(iter(by_name), "unpruned")
    mask = Mask.load(by_name[name]) if name in by_name else None
    return name, tuned if tuned and name == "finetune" else checkpoint, mask


def export_checkpoint(option: str, checkpoint: Path, mask: Mask | None, encoding: Encoding, folder: Path) -> None:
    """Writes the model with the mask folded in, its tokenizer and a README.md."""
    # Gates of 0 and 1 fold into any precision exactly, so a large model can keep its size.
    is_exact = not mask or (set(mask.gates.flat) <= {0, 1} and mask.neurons is None and not mask.output)
    model = load_model(checkpoint, encoding.task, dtype="auto" if is_exact else "float32")
    tokenizer = load_tokenizer(checkpoint)
    task = TASKS[encoding.task]
    duties = _fold(model, mask) if mask else []
    if task.per_token:
        model.config.label_piece = (mask and mask.label_piece) or encoding.label_piece
        duties.append(_READING[model.config.label_piece])
        if word_gap(tokenizer):
            duties.append("Put a space before each word of a sentence that is already split.")
    if encoding.max_length and not task.generates:
        tokenizer.model_max_length = min(encoding.max_length, usable_positions(model))
        duties.append(f"Pass `truncation=True`, which cuts a text at {tokenizer.model_max_length} tokens.")
    lines = [f"# {option}", "", f"Load this folder with `{task.auto_class}.from_pretrained`."]
    if duties:
        lines += ["", "To get the score that the study reports:", "", *(f"- {duty}" for duty in duties)]
    save_checkpoint(model, tokenizer, folder)
    write_text(folder / "README.md", "\n".join(lines) + "\n")


def _fold(model: PreTrainedModel, mask: Mask) -> list[str]:
    """Folds the mask in, and returns what is left to the caller."""
    if not mask.output or output_layer(model).bias is not None:
        fold_mask(model, mask)
        return []
    weight, bias = output_change(model, mask)
    fold_mask(model, replace(mask, output=None))
    output_layer(model).weight.data += weight
    model.config.logit_bias = np.asarray(bias).tolist()
    return ["Add `model.config.logit_bias` to the logits, since this kind of model has no output bias to hold it."]
