"""Loads checkpoints, refusing those that would run with random or unsafe parts."""

from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from headprune.artifacts.files import StrPath, atomic
from headprune.config.data import TaskName
from headprune.errors import InputError
from headprune.models.families import family_of
from headprune.tasks import TASKS

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def load_tokenizer(folder: StrPath) -> PreTrainedTokenizerBase:
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"{folder} has no tokenizer files. Save the tokenizer there with save_pretrained.")
    return tokenizer


def load_model(
    folder: StrPath, task: TaskName, labels: list[str] | None = None, *, for_training: bool = False
) -> PreTrainedModel:
    """The fp32 model in a fetched folder. `labels` names its outputs; a training run may get a new task head."""
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    family_of(config.model_type)
    if labels is not None:
        name_outputs(config, labels)
    model, report = getattr(transformers, TASKS[task].auto_class).from_pretrained(
        folder,
        config=config,
        dtype=torch.float32,
        trust_remote_code=False,
        ignore_mismatched_sizes=True,
        output_loading_info=True,
    )
    random_parts = sorted({*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])})
    if for_training:
        random_parts = [name for name in random_parts if "classifier" not in name and "pooler" not in name]
    if random_parts:
        raise InputError(
            f"The model in {Path(folder).resolve()} lacks fitting weights for {', '.join(random_parts[:3])}, so it is "
            f"not fine-tuned for {task} with these labels. Check the keys model, task and labels, or add finetune."
        )
    return model.eval().requires_grad_(for_training)


def name_outputs(config: Any, labels: list[str]) -> None:
    config.id2label = dict(enumerate(labels))
    config.label2id = {name: index for index, name in enumerate(labels)}


def output_names(model: PreTrainedModel) -> list[str]:
    return [model.config.id2label[index] for index in range(model.config.num_labels)]


def save_checkpoint(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, folder: StrPath) -> None:
    with atomic(folder) as scratch:
        model.save_pretrained(scratch)
        tokenizer.save_pretrained(scratch)
