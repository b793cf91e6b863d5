"""Loads checkpoints, refusing those that would run with random or unsafe parts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoConfig, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from headprune.artifacts.files import StrPath, atomic
from headprune.artifacts.fingerprints import ADAPTER
from headprune.errors import InputError
from headprune.models.declaring import declare_architecture
from headprune.models.fetching import ARCHITECTURE_KEY, read_origin
from headprune.models.merging import merged
from headprune.models.vetting import check_config, check_loaded
from headprune.tasks import TASKS


@contextmanager
def _quiet() -> Iterator[None]:
    """What Transformers reports while it loads is checked here, and said once. The caller's settings come back."""
    level, has_bars = transformers.logging.get_verbosity(), transformers.logging.is_progress_bar_enabled()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(level)
        if has_bars:
            transformers.logging.enable_progress_bar()


@_quiet()
def load_tokenizer(folder: StrPath) -> PreTrainedTokenizerBase:
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (ImportError, OSError, TypeError, ValueError) as error:
        raise InputError(
            f"The tokenizer in {folder} does not load ({' '.join(str(error).split())[:300]}). Install what it needs, "
            "or save it there again with save_pretrained."
        ) from error
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"{folder} has no tokenizer files. Save the tokenizer there with save_pretrained.")
    return tokenizer


@_quiet()
def load_model(
    folder: StrPath,
    task: str,
    labels: list[str] | None = None,
    *,
    for_training: bool = False,
    dtype: torch.dtype | str = torch.float32,
    placement: dict[str, Any] | None = None,
) -> PreTrainedModel:
    """The model in a fetched folder, with its adapter merged in. `placement` holds Transformers' device options.

    `labels` names its outputs; a training run may get a new task head.
    """
    folder, config = Path(folder), AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if labels:
        name_outputs(config, labels)
    if for_training:
        config.problem_type = None
    check_config(config, task, for_training)
    auto_class = getattr(transformers, TASKS[task].auto_class)
    if type(config) not in auto_class._model_mapping:
        raise InputError(f"Transformers has no {config.model_type} model for {task}. Use another model or task.")
    has_adapter = (folder / ADAPTER).is_dir()
    # Merged in 16 bits, a small adapter would be lost in rounding.
    options = {"dtype": torch.float32 if has_adapter and dtype == "auto" else dtype, **(placement or {})}
    try:
        model, report = auto_class.from_pretrained(
            folder,
            config=config,
            trust_remote_code=False,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
            **options,
        )
    except SafetensorError as error:
        raise InputError(f"The weights in {folder} are damaged ({error}). Copy or download them again.") from error
    if paths := getattr(config, ARCHITECTURE_KEY, None):
        declare_architecture(model, **paths)
    random_parts = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
    if has_adapter:
        model, replaced = merged(model, folder / ADAPTER, task, read_origin(folder))
        random_parts -= replaced
    check_loaded(model, folder, task, random_parts, set(report["unexpected_keys"]), for_training)
    return model.eval().requires_grad_(for_training)


def name_outputs(config: Any, labels: list[str]) -> None:
    """Sets a config's label names, in place."""
    config.id2label = dict(enumerate(labels))
    config.label2id = {name: index for index, name in enumerate(labels)}


def output_names(model: PreTrainedModel) -> list[str]:
    return [model.config.id2label[index] for index in range(model.config.num_labels)]


@_quiet()
def save_checkpoint(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, folder: StrPath) -> None:
    with atomic(folder) as scratch:
        try:
            model.save_pretrained(scratch)
        except SafetensorError as error:
            raise InputError(f"{folder} cannot be written ({error}). Free some disk space and run again.") from error
        tokenizer.save_pretrained(scratch)
