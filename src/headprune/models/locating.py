"""Finds a model's files, in a folder or on the Hub. Imports no torch."""

import json
from pathlib import Path
from typing import Any

from headprune.artifacts.fingerprints import model_files
from headprune.errors import InputError

ADAPTER_CONFIG = "adapter_config.json"
TOKENIZER_FILES = (
    "tokenizer*.json",
    "*vocab*.json",
    "vocab*.txt",
    "merges.txt",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template*",
    "*.model",
    "*.spm",
    "*.codes",
)
OWN_FILES = (
    *TOKENIZER_FILES,
    "config.json",
    "generation_config.json",
    "model*.safetensors*",
    "pytorch_model*.bin*",
    "adapter_*",
)
_SMALL_FILES = ["*.json", "*.model", "*.spm", "*.txt", "*.jinja", "*.codes"]
# Safe, then pickled.
_WEIGHTS = {
    "model": ("model*.safetensors", "pytorch_model*.bin"),
    "adapter": ("adapter_model.safetensors", "adapter_model.bin"),
}


def matches(file: Path, patterns: tuple[str, ...]) -> bool:
    return any(file.match(pattern) for pattern in patterns)


def own_files(folder: Path) -> list[Path]:
    """The files of a user's folder that Transformers reads. Notes and logs beside them are not the model's."""
    return [file for file in model_files(folder) if matches(file, OWN_FILES)]


def read_config(folder: Path, name: str = "config.json") -> dict[str, Any]:
    try:
        return json.loads((folder / name).read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise InputError(f"model: {folder} has no readable {name}. Use a folder from save_pretrained.") from error


def base_of(folder: Path) -> tuple[str, str | None] | None:
    """For an adapter without base weights beside it: its base model's folder or Hub id, and revision."""
    if not (folder / ADAPTER_CONFIG).exists() or any(any(folder.glob(pattern)) for pattern in _WEIGHTS["model"]):
        return None
    config = read_config(folder, ADAPTER_CONFIG)
    if not (name := config.get("base_model_name_or_path")):
        raise InputError(f"model: {folder / ADAPTER_CONFIG} names no base model. Set base_model_name_or_path in it.")
    return next((str(path) for path in (Path(name), folder / name) if path.is_dir()), name), config.get("revision")


def without_weights(name: str, revision: str | None) -> Path:
    """A folder with at least the configs, so that a model can be refused before its weights are downloaded."""
    return Path(name) if Path(name).is_dir() else _download(name, revision, _SMALL_FILES)


def weights_of(kind: str, name: str, revision: str | None, allow_pickle: bool) -> list[Path]:
    """The weight files of the `model` or of the `adapter`."""
    safe, pickled = _WEIGHTS[kind]
    for pattern in [safe, pickled] if allow_pickle else [safe]:
        folder = Path(name) if Path(name).is_dir() else _download(name, revision, [*_SMALL_FILES, pattern])
        if files := sorted(folder.glob(pattern)):
            return files
    raise InputError(
        f"model: {name} has no {safe.replace('*', '')}. If it has pickled weights ({pickled.replace('*', '')}) and you "
        "trust them, set allow_pickle: true; loading a pickle can run code."
    )


def _download(name: str, revision: str | None, patterns: list[str]) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=patterns, ignore_patterns=["*/*"]))
    except Exception as error:  # the Hub's client, its HTTP library and its storage client each raise their own
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        statuses = {getattr(getattr(each, "response", None), "status_code", 0) for each in (error, error.__cause__)}
        cure = "Check the name and the network, and run again: a broken download continues."
        if statuses & {401, 403}:
            cure = "Check the name. If it is gated or private, get access, then log in (`hf auth login` or HF_TOKEN)."
        raise InputError(f"model: '{name}' is not a folder, and the Hub does not give it ({reason}). {cure}") from error
