"""A served folder's place on disk: where one may be written, and copies of it."""

import json
import os
import shutil
from pathlib import Path

from headprune.errors import InputError

MODEL_FILE = "model.onnx"


def check_replaceable(folder: Path) -> None:
    """Refuses a place that is neither new, nor empty, nor an earlier compact model's."""
    if folder.exists() and not _holds_compact_model(folder) and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds something other than a compact model. Name a new folder.")


def _holds_compact_model(folder: Path) -> bool:
    """A `Trainer`'s checkpoint has the config without the served file, and other tools use the same file names."""
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError):
        return False
    return isinstance(config, dict) and "headprune" in config and (folder / MODEL_FILE).is_file()


def copy_served(source: Path, target: Path, may_link: bool = True) -> None:
    """Copies a served folder. With `may_link`, its files share their disk space with the source's where they can."""

    def link(old: str, new: str) -> None:
        try:
            os.link(old, new)
        except OSError:
            shutil.copy(old, new)

    copy = link if may_link else shutil.copy
    shutil.copytree(source, target, symlinks=True, copy_function=copy, ignore=shutil.ignore_patterns(".*"))
