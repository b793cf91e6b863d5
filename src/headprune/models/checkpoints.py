"""Loads checkpoints, refusing those that would run with random or unsafe parts."""

from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoConfig, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from headprune.artifacts.files import StrPath, atomic
from headprune.errors import InputError
from headprune.models.families import family_of
from headprune.tasks import TASKS, task_of_class, tasks_for

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def load_tokenizer(folder: StrPath) -> PreTrainedTokenizerBase:
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"{folder} has no tokenizer files. Save the tokenizer there with save_pretrained.")
    return tokenizer


def load_model(
    folder: StrPath,
    task: str,
    labels: list[str] | None = None,
    *,
    for_training: bool = False,
    dtype: torch.dtype | str = torch.float32,
    device_map: str | None = None,
) -> PreTrainedModel:
    """The model in a fetched folder. `labels` names its outputs; a training run may get a new task head."""
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    kind = family_of(config.model_type).kind
    if kind != TASKS[task].kind:
        tasks = " or ".join(tasks_for(kind))
        raise InputError(f"{config.model_type} models are {kind}s, which do not fit task {task}. Set task: {tasks}.")
    if labels:
        name_outputs(config, labels)
    saved_for = task_of_class((config.architectures or [""])[0])
    if kind == "encoder" and saved_for and saved_for.name != task and not for_training:
        raise InputError(
            f"The model was saved as {config.architectures[0]}. Set task: {saved_for.name}, or add finetune."
        )
    options = {"dtype": dtype, "device_map": device_map, "ignore_mismatched_sizes": True, "output_loading_info": True}
    try:
        auto_class = getattr(transformers, TASKS[task].auto_class)
        model, report = auto_class.from_pretrained(folder, config=config, trust_remote_code=False, **options)
    except SafetensorError as error:
        raise InputError(f"The weights in {folder} are damaged ({error}). Copy or download them again.") from error
    random_parts = sorted({*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])})
    if for_training:
        random_parts = [name for name in random_parts if "classifier" not in name and "pooler" not in name]
    if random_parts:
        raise InputError(
            f"The model in {Path(folder).resolve()} lacks fitting weights for {', '.join(random_parts[:3])}, so it is "
            f"not fine-tuned for {task} with these labels. Check the keys model, task and labels, or add finetune."
        )
    if any(weight.is_meta for weight in model.parameters()):
        raise InputError("The model does not fit on the GPUs. Use more of them, or bf16 as the precision.")
    return model.eval().requires_grad_(for_training)


def name_outputs(config: Any, labels: list[str]) -> None:
    """Sets a config's label names, in place."""
    config.id2label = dict(enumerate(labels))
    config.label2id = {name: index for index, name in enumerate(labels)}


def output_names(model: PreTrainedModel) -> list[str]:
    return [model.config.id2label[index] for index in range(model.config.num_labels)]


def save_checkpoint(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, folder: StrPath) -> None:
    with atomic(folder) as scratch:
        try:
            model.save_pretrained(scratch)
        except SafetensorError as error:
            raise InputError(f"{folder} cannot be written ({error}). Free some disk space and run again.") from error
        tokenizer.save_pretrained(scratch)
