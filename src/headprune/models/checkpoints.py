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
from headprune.artifacts.fingerprints import ADAPTER, fingerprint
from headprune.errors import InputError
from headprune.models.declaring import declare_architecture
from headprune.models.fetching import ARCHITECTURE_KEY, read_origin
from headprune.models.locating import read_config
from headprune.models.merging import merged
from headprune.models.vetting import check_config, check_loaded, check_unused
from headprune.tasks import TASKS

_MOST_PRELOADED = 2
_preloaded: dict[str, PreTrainedTokenizerBase] = {}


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


def _reason(error: Exception, folder: StrPath) -> str:
    """A library's message on one line, with the model named as the user did: a fetched folder may be temporary."""
    return " ".join(str(error).replace(str(folder), read_origin(Path(folder))).split())[:300]


def preload_tokenizer(folder: StrPath) -> None:
    """Loads it now for the next `load_tokenizer`, in each fork of this process. A large one takes seconds."""
    if (key := _state_of(folder)) not in _preloaded:
        if len(_preloaded) == _MOST_PRELOADED:
            del _preloaded[next(iter(_preloaded))]
        _preloaded[key] = load_tokenizer(folder)


def _state_of(folder: StrPath) -> str:
    files = {str(path): path.stat() for path in Path(folder).resolve().glob("[!.]*") if path.is_file()}
    return fingerprint({name: (status.st_ino, status.st_size, status.st_mtime_ns) for name, status in files.items()})


@_quiet()
def load_tokenizer(folder: StrPath) -> PreTrainedTokenizerBase:
    if _preloaded and (key := _state_of(folder)) in _preloaded:
        return _preloaded.pop(key)
    name = read_origin(Path(folder))
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (ImportError, OSError, TypeError, ValueError) as error:
        raise InputError(
            f"The tokenizer in {name} does not load ({_reason(error, folder)}). Install what it needs, or save it "
            "there again with save_pretrained."
        ) from error
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"{name} has no tokenizer files. Save the tokenizer there with save_pretrained.")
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
    folder = Path(folder)
    name = read_origin(folder)
    config = _load_config(folder)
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
    except (SafetensorError, OSError) as error:
        raise InputError(
            f"The weights in {name} are damaged or incomplete ({_reason(error, folder)}). Copy or download them again."
        ) from error
    if paths := getattr(config, ARCHITECTURE_KEY, None):
        declare_architecture(model, **paths)
    random_parts = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    if has_adapter:
        model, replaced = merged(model, folder / ADAPTER, task, name)
        random_parts -= replaced
    unused = set(report["unexpected_keys"])
    check_loaded(model, name, task, random_parts, unused, for_training)
    check_unused(model, name, unused, is_retrained=for_training or has_adapter)
    return model.eval().requires_grad_(for_training)


def _load_config(folder: Path) -> Any:
    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The config.json of {read_origin(folder)} does not load ({_reason(error, folder)}). Use a folder from "
            "save_pretrained, of a model that needs no code of its own."
        ) from error
    # EuroBERT's own code calls the key clf_pooling, which Transformers does not read.
    if hasattr(config, "clf_pooling") and "classifier_pooling" not in read_config(folder):
        config.classifier_pooling = config.clf_pooling
    return config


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
