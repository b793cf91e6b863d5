"""Resolves a split of a language to files or to a Hub data set."""

import glob
from pathlib import Path

from headprune.config.data import Data, Source, Split
from headprune.errors import InputError


def find_source(data: Data, split: Split, language: str, bases: list[Path]) -> Source:
    """Relative paths are tried against each of `bases` in turn."""
    source = Source(language=language, split=split, format=data.format, label_map=data.label_map)
    if given := getattr(data, split):
        patterns, key = [given] if isinstance(given, str) else given, f"data.{split}"
    elif data.folder:
        patterns, key = [f"{glob.escape(data.folder)}/{split}-{{lang}}.*"], "data.folder"
    else:
        return source.model_copy(update=_hub_fields(data, split, language, bases))
    files = [path for pattern in patterns for path in _matches(pattern.replace("{lang}", language), key, bases)]
    return source.model_copy(update={"files": list(dict.fromkeys(files))})


def find_folder(name: str, bases: list[Path]) -> Path | None:
    """The folder that a Hub id or path stands for, if there is one."""
    return next((path.resolve() for base in bases if (path := base / Path(name).expanduser()).is_dir()), None)


def _hub_fields(data: Data, split: Split, language: str, bases: list[Path]) -> dict[str, str | None]:
    assert data.hub
    if isinstance(data.subset, dict) and language not in data.subset:
        raise InputError(f"data.subset has no entry for '{language}'. Add one, or remove the language.")
    subset = data.subset[language] if isinstance(data.subset, dict) else data.subset
    return {
        "hub": str(find_folder(data.hub, bases) or data.hub),
        "subset": subset and subset.replace("{lang}", language),
        "revision": data.revision,
        "hub_split": data.splits.get(split),
    }


def _matches(pattern: str, key: str, bases: list[Path]) -> list[str]:
    pattern = str(Path(pattern).expanduser())
    for base in bases:
        # A literal name comes first: brackets in a real file name are not a glob.
        names = [pattern] if (base / pattern).is_file() else glob.glob(pattern, root_dir=base, recursive=True)  # noqa: PTH207
        if files := [str(base / name) for name in sorted(names) if (base / name).is_file()]:
            return files
    places = " or ".join(dict.fromkeys(str(base.resolve()) for base in bases))
    raise InputError(
        f"{key}: no file matches '{pattern}' (relative to {places}). Correct the path or the language code."
    )
