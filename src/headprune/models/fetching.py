"""Gathers a model's files into one folder, so that later jobs need no network. Imports no torch."""

import json
import shutil
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError

from headprune.artifacts.files import atomic
from headprune.artifacts.fingerprints import model_files
from headprune.errors import InputError
from headprune.models.families import family_of

_SMALL_FILES = ["*.json", "*.model", "*.spm", "*.txt", "*.jinja"]
_SAFE_WEIGHTS, _PICKLED_WEIGHTS = "model*.safetensors", "pytorch_model*.bin"


def locate_model(name: str, revision: str | None = None, allow_pickle: bool = False) -> Path:
    """The folder that holds a usable model. For a Hub id, the architecture is checked before weights are downloaded."""
    is_local = Path(name).is_dir()
    folder = Path(name) if is_local else _download(name, revision, _SMALL_FILES)
    family_of(read_config(folder).get("model_type"))
    for pattern in [_SAFE_WEIGHTS, _PICKLED_WEIGHTS] if allow_pickle else [_SAFE_WEIGHTS]:
        if not is_local:
            folder = _download(name, revision, [*_SMALL_FILES, pattern])
        if any(folder.glob(pattern)):
            return folder
    raise InputError(
        f"model: {name} has no model.safetensors. If it has pickled weights (pytorch_model.bin) and you trust them, "
        "set allow_pickle: true; loading a pickle can run code."
    )


def read_config(folder: Path) -> dict[str, Any]:
    try:
        return json.loads((folder / "config.json").read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise InputError(f"model: {folder} has no readable config.json. Use a folder from save_pretrained.") from error


def label_names_of(folder: Path) -> list[str]:
    names = read_config(folder).get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
    return [str(names[index]) for index in sorted(names, key=int)]


def gather_model(name: str, revision: str | None, allow_pickle: bool, labels: list[str] | None, target: Path) -> None:
    """Link the model's files into `target`. `labels` renames its outputs there, and leaves the original alone."""
    folder = locate_model(name, revision, allow_pickle)
    is_local = folder == Path(name)
    with atomic(target) as scratch:
        scratch.mkdir()
        for file in model_files(folder):
            if file.name == "config.json" and labels:
                (scratch / file.name).write_text(json.dumps(_renamed(folder, labels), indent=2), encoding="utf-8")
            elif is_local:
                (scratch / file.name).symlink_to(file.resolve())
            else:
                _link_or_copy(file.resolve(), scratch / file.name)
        (scratch / "ORIGIN").write_text(name if is_local else f"{name}@{folder.name}", encoding="utf-8")


def _renamed(folder: Path, labels: list[str]) -> dict[str, Any]:
    if len(own := label_names_of(folder)) != len(labels):
        raise InputError(
            f"labels lists {len(labels)} names, but the model has {len(own)} outputs. Name each, in order."
        )
    ids = {name: index for index, name in enumerate(labels)}
    return read_config(folder) | {"id2label": dict(enumerate(labels)), "label2id": ids}


def _link_or_copy(source: Path, target: Path) -> None:
    """No symbolic link: a compute node may not see the download cache."""
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)


def _download(name: str, revision: str | None, patterns: list[str]) -> Path:
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=patterns, ignore_patterns=["*/*"]))
    except (OSError, HFValidationError) as error:
        reason = str(error).strip().splitlines()[0]
        raise InputError(
            f"model: '{name}' is not a folder, and the Hub does not give it ({reason}). Check the name and the network."
        ) from error
