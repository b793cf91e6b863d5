"""Writes a folder that ONNX Runtime serves without headprune or torch."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel

from headprune.artifacts.files import atomic, write_json
from headprune.artifacts.masks import Mask
from headprune.config.options import Encoding
from headprune.models.anatomy import usable_positions
from headprune.models.checkpoints import output_names
from headprune.shipping.cut_model import CutEncoder
from headprune.shipping.tokenizer import cut_tokenizer
from headprune.shipping.vocabulary import needed_tokens
from headprune.tasks import TASKS

FORMAT_VERSION = 1
MODEL_FILE = "model.onnx"


def export_onnx(
    model: PreTrainedModel, tokenizer: Any, mask: Mask, encoding: Encoding, texts: Sequence[str] | None, folder: Path
) -> None:
    """Uses `model` up. With `texts`, the vocabulary is cut to what their scripts need."""
    names = ["input_ids", "attention_mask"]
    if "token_type_ids" in tokenizer.model_input_names and getattr(model.config, "type_vocab_size", 0) > 1:
        names.append("token_type_ids")
    tokenizer.model_max_length = min(tokenizer.model_max_length, usable_positions(model))
    tokens = None if texts is None else needed_tokens(tokenizer, texts)
    # A session refuses an input that it does not know, so the tokenizer must give just these.
    tokenizer.model_input_names = tokenizer.init_kwargs["model_input_names"] = names
    about = {"id2label": dict(enumerate(output_names(model))), "task": encoding.task}
    if per_token := TASKS[encoding.task].per_token:
        about["label_piece"] = mask.label_piece or encoding.label_piece
    with atomic(folder) as scratch:
        (tokenizer if tokens is None else cut_tokenizer(tokenizer, tokens, names)).save_pretrained(scratch)
        _write_graph(CutEncoder(model, mask, tokens, per_token).eval(), names, per_token, scratch / MODEL_FILE)
        write_json(scratch / "labels.json", about, FORMAT_VERSION)


def _write_graph(encoder: CutEncoder, names: list[str], per_token: bool, path: Path) -> None:
    """A model past ONNX's limit of 2 GB gets its weights in further files."""
    sizes = {name: {0: "examples", 1: "tokens"} for name in names}
    sizes["logits"] = sizes["input_ids"] if per_token else {0: "examples"}
    sample = tuple(torch.ones(2, 5, dtype=torch.long) for _ in names)
    # Tracing is deprecated in favour of torch.export, but takes a twentieth of the time. This graph has no branches.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            encoder,
            sample,
            str(path),
            input_names=names,
            output_names=["logits"],
            dynamic_axes=sizes,
            opset_version=17,
            dynamo=False,
        )
