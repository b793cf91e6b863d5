"""Gathers a model's files into one folder, so that later jobs need no network. Imports no torch."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from headprune.artifacts.files import atomic
from headprune.artifacts.fingerprints import ADAPTER, model_files
from headprune.errors import InputError
from headprune.models.families import family_of
from headprune.models.locating import (
    ADAPTER_CONFIG,
    TOKENIZER_FILES,
    base_of,
    matches,
    own_files,
    read_config,
    weights_of,
    without_weights,
)

# The entry of a fetched config.json that holds the paths which the study's `architecture` names.
ARCHITECTURE_KEY = "headprune_architecture"
_OUTPUT_LAYER = re.compile(r"(base_model\.model\.)?(classifier|classifier\.out_proj|score)\.weight")


def label_names_of(folder: Path) -> list[str]:
    return _label_names(read_config(folder))


def read_origin(folder: Path) -> str:
    """The folder, or the Hub id and commit, that a fetched model came from. Any other folder is its own origin."""
    return (folder / "ORIGIN").read_text(encoding="utf-8") if (folder / "ORIGIN").exists() else str(folder)


def gather_model(
    name: str,
    revision: str | None,
    allow_pickle: bool,
    labels: list[str] | None,
    target: Path,
    architecture: dict[str, str] | None = None,
    also: Sequence[str] = (),
) -> None:
    """Link the model's files, and those named `also`, into `target`. A changed config leaves the original alone."""
    folder = without_weights(name, revision)
    base_name, base_revision = base_of(folder) or (name, revision)
    base = folder if base_name == name else without_weights(base_name, base_revision)
    original = read_config(folder if (folder / "config.json").exists() else base)
    if not architecture:
        family_of(original.get("model_type"))
    weights = weights_of("model", base_name, base_revision, allow_pickle)
    # By its place in the target: each file, and whether it is the user's own.
    files = {file.name: (file, Path(base_name).is_dir()) for file in _files(base_name, base, also)}
    if (folder / ADAPTER_CONFIG).exists():
        weights = [*weights, *weights_of("adapter", name, revision, allow_pickle)]
        files = _with_adapter(files, name, folder, weights[-1])
    config = original | _names(original, _outputs(weights), labels)
    config |= {ARCHITECTURE_KEY: architecture} if architecture else {}
    with atomic(target) as scratch:
        for place, (file, is_local) in files.items():
            (scratch / place).parent.mkdir(parents=True, exist_ok=True)
            if place == "config.json" and (labels or config != original):
                (scratch / place).write_text(json.dumps(config, indent=2), encoding="utf-8")
            elif is_local:
                _symlink(file, scratch / place)
            else:
                _link_or_copy(file.resolve(), scratch / place)
        (scratch / "ORIGIN").write_text(name if Path(name).is_dir() else f"{name}@{folder.name}", encoding="utf-8")


def _files(name: str, folder: Path, also: Sequence[str] = ()) -> list[Path]:
    if not Path(name).is_dir():
        return model_files(folder)
    return [*own_files(folder), *(folder / extra for extra in also if (folder / extra).is_file())]


def _with_adapter(
    files: dict[str, tuple[Path, bool]], name: str, folder: Path, weights: Path
) -> dict[str, tuple[Path, bool]]:
    """A config or tokenizer that was saved with the adapter is the one that it was trained with."""
    is_local = Path(name).is_dir()
    own = [file for file in _files(name, folder) if matches(file, (*TOKENIZER_FILES, "config.json"))]
    replaced = ("adapter_*", *(TOKENIZER_FILES if (folder / "tokenizer_config.json").exists() else ()))
    kept = {place: entry for place, entry in files.items() if not matches(Path(place), replaced)}
    adapter = {f"{ADAPTER}/{file.name}": (file, is_local) for file in (folder / ADAPTER_CONFIG, weights)}
    return kept | {file.name: (file, is_local) for file in own} | adapter


def _label_names(config: dict[str, Any]) -> list[str]:
    names = config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
    return [str(names[index]) for index in sorted(names, key=int)]


def _outputs(weights: list[Path]) -> int | None:
    """How many outputs the task head really has: a config's names can be stale, and an adapter has none."""
    for file in reversed([file for file in weights if file.suffix == ".safetensors"]):
        try:
            with safe_open(file, "numpy") as tensors:
                for key in filter(_OUTPUT_LAYER.fullmatch, tensors.keys()):
                    return int(tensors.get_slice(key).get_shape()[0])
        except SafetensorError as error:
            raise InputError(f"The weights in {file} are damaged ({error}). Copy or download them again.") from error
    return None


def _names(config: dict[str, Any], outputs: int | None, labels: list[str] | None) -> dict[str, Any]:
    """The config's entries for the outputs' names, where these must change."""
    named = len(_label_names(config))
    outputs = outputs or named
    if labels and len(labels) != outputs:
        raise InputError(f"labels lists {len(labels)} names, but the model has {outputs} outputs. Name each, in order.")
    if not labels and outputs == named:
        return {}
    labels = labels or [f"LABEL_{index}" for index in range(outputs)]
    return {"id2label": dict(enumerate(labels)), "label2id": {label: index for index, label in enumerate(labels)}}


def _symlink(source: Path, link: Path) -> None:
    """A model that was named by a relative path moves with its study, so its link is relative too."""
    real = source.parent.resolve() / source.name
    link.symlink_to(source.resolve() if source.is_absolute() else os.path.relpath(real, link.parent.resolve()))


def _link_or_copy(source: Path, target: Path) -> None:
    """No symbolic link: a compute node may not see the download cache."""
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)
