"""Hands an option over: as a checkpoint that stock Transformers loads, or as a folder for ONNX Runtime."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from transformers import PreTrainedModel

from headprune.artifacts.files import atomic, write_text
from headprune.artifacts.masks import Mask, open_mask
from headprune.artifacts.records import Choice
from headprune.artifacts.served_folder import copy_served
from headprune.compact.blocks import widened
from headprune.compact.model import CompactModel
from headprune.config.blocks import Encoding
from headprune.models.anatomy import identity_of, longest_input, output_layer
from headprune.models.checkpoints import load_model, load_tokenizer, save_checkpoint
from headprune.models.locating import read_config
from headprune.models.masking import fold_mask, output_change
from headprune.tasks import TASKS
from headprune.tasks.tagging import word_gap

_READING = {
    "first": "Read each word's tag at its first token.",
    "first_nonblank": "Read each word's tag at its first token that is not a bare word marker (`▁` or `Ġ`).",
}


@dataclass(frozen=True)
class Option:
    """A served folder, or else a checkpoint with any mask."""

    name: str
    checkpoint: Path
    mask: Mask | None = None
    served: Path | None = None

    @classmethod
    def among(cls, checkpoint: Path, candidates: Sequence[Path], choice: Path | None) -> "Option":
        """The one that `choice` names, or else the only candidate. Each is a file or folder as in `NAME/LANG`."""
        by_name = {path.name if path.parent.name == "onnx" else path.parent.name: path for path in candidates}
        name = Choice.load(choice).chosen if choice else next(iter(by_name), "unpruned")
        if not (path := by_name.get(name)):
            return cls(name, checkpoint)
        return cls(name, checkpoint, served=path) if path.is_dir() else cls(name, checkpoint, Mask.load(path))


def export_onnx(option: Option, encoding: Encoding, folder: Path) -> None:
    """Writes the served files, without the heads and neurons that the option lacks."""
    if option.served:
        with atomic(folder) as scratch:
            copy_served(option.served, scratch)
        return
    model = load_model(option.checkpoint, encoding.task)
    mask = option.mask or open_mask(identity_of(model))
    CompactModel.of_mask(model, load_tokenizer(option.checkpoint), encoding, mask).save(folder, with_weights=False)


def export_checkpoint(option: Option, encoding: Encoding, folder: Path) -> None:
    """Writes a model of the whole size that gives the option's logits, its tokenizer and a README.md."""
    mask, task = option.mask, TASKS[encoding.task]
    if option.served and option.name != "int8":
        small = CompactModel.load(option.served)
        model, tokenizer = widened(small.model, small.about["layers"]), small.tokenizer
        del model.config.headprune
    else:
        # Gates of 0 and 1 fold into any precision exactly, so a large model can keep its size.
        is_exact = not mask or (
            set(mask.gates.flat) <= {0, 1} and mask.neurons is None and not (mask.output or mask.weights)
        )
        model = load_model(option.checkpoint, encoding.task, dtype="auto" if is_exact else "float32")
        tokenizer = load_tokenizer(option.checkpoint)
    duties = _fold(model, mask) if mask else []
    if task.per_token:
        model.config.label_piece = (mask and mask.label_piece) or encoding.label_piece
        duties.append(_READING[model.config.label_piece])
        if word_gap(tokenizer):
            duties.append("Put a space before each word of a sentence that is already split.")
    if encoding.max_length and not task.generates:
        tokenizer.model_max_length = longest_input(model, encoding.max_length)
        duties.append(f"Pass `truncation=True`, which cuts a text at {tokenizer.model_max_length} tokens.")
    if option.served and read_config(option.served)["headprune"]["precision"] == "int8":
        duties.append(f"Serve the int8 file in `{option.served}`. This checkpoint is the same model before rounding.")
    lines = [f"# {option.name}", "", f"Load this folder with `{task.auto_class}.from_pretrained`."]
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
