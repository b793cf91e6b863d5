"""Resolves a split of a language to files or to a Hub data set."""

import glob
import re
from pathlib import Path

from headprune.config.data import Data, Source, Split, split_names
from headprune.config.experiments import Roles
from headprune.errors import InputError, NotFoundError

# What editors, office programs, version control and people add to the name of a copy.
_BACKUP = re.compile(
    r"^(~\$|#)|~$|\.(bak|backup|old|orig|rej|save|tmp)\d*(\.|$)|\.(sw[op]|part|crdownload|lock)$", re.IGNORECASE
)


def find_source(data: Data, split: Split, language: str, bases: list[Path]) -> Source:
    """Relative paths are tried against each of `bases` in turn."""
    name = None if split == "unlabelled" else data.splits.get(split)
    source = Source(language=language, split=split, format=data.format, label_map=data.label_map, hub_split=name)
    if given := getattr(data, split):
        patterns, key = [given] if isinstance(given, str) else given, f"data.{split}"
    elif data.folder:
        return source.model_copy(update={"files": _in_folder(data, source, bases)})
    else:
        return source.model_copy(update=_hub_fields(data, language, bases))
    files = [path for pattern in patterns for path in _matches(pattern.replace("{lang}", language), key, bases)]
    return source.model_copy(update={"files": list(dict.fromkeys(files))})


def find_trees(roles: Roles, language: str, bases: list[Path]) -> Source:
    """The treebank that roles.trees names for the language."""
    name = roles.trees[language]
    if not roles.folder:
        return Source(language=language, split="dev", hub=str(find_folder(roles.hub, bases) or roles.hub), subset=name)
    stem = glob.escape(f"{roles.folder}/{name}")
    files = _first_match([stem, f"{stem}.conllu*", f"{stem}-ud-dev.conllu*"], f"roles.trees.{language}", bases)
    return Source(language=language, split="dev", files=files)


def find_folder(name: str, bases: list[Path]) -> Path | None:
    """The folder that a Hub id or path stands for, if there is one."""
    return next((path.resolve() for base in bases if (path := base / Path(name).expanduser()).is_dir()), None)


def _in_folder(data: Data, source: Source, bases: list[Path]) -> list[str]:
    split, language = source.split, source.language
    names = [f"{name}-{language}.*" for name in split_names(split, source.hub_split)]
    if data.dev_from_test and split == "test":
        # A data set of one split, such as XQuAD, does not name it.
        names.append(f"*.{language}.*")
    return _first_match([f"{glob.escape(str(data.folder))}/{name}" for name in names], "data.folder", bases)


def _first_match(patterns: list[str], key: str, bases: list[Path]) -> list[str]:
    errors = []
    for pattern in patterns:
        try:
            return _matches(pattern, key, bases)
        except NotFoundError as error:
            errors.append(error)
    raise errors[0]


def _hub_fields(data: Data, language: str, bases: list[Path]) -> dict[str, str | None]:
    assert data.hub
    if isinstance(data.subset, dict) and language not in data.subset:
        raise NotFoundError(f"data.subset has no entry for '{language}'. Add one, or remove the language.")
    subset = data.subset[language] if isinstance(data.subset, dict) else data.subset
    return {
        "hub": str(find_folder(data.hub, bases) or data.hub),
        "subset": subset and subset.replace("{lang}", language),
        "revision": data.revision,
    }


def _matches(pattern: str, key: str, bases: list[Path]) -> list[str]:
    pattern = str(Path(pattern).expanduser())
    for base in bases:
        # What exists under its literal name comes first: brackets in a real name are not a glob.
        if (base / pattern).is_file():
            return [str(base / pattern)]
        folder = next(parent for parent in (*Path(pattern).parents, Path()) if (base / parent).is_dir())
        names = glob.glob(str(Path(pattern).relative_to(folder)), root_dir=base / folder, recursive=True)  # noqa: PTH207
        files = [base / folder / name for name in sorted(names) if not _is_backup(Path(name).name, pattern)]
        if found := [str(file) for file in files if file.is_file()]:
            return _checked_for_copies(found, key)
    places = " or ".join(dict.fromkeys(str(base.resolve()) for base in bases))
    raise NotFoundError(
        f"{key}: no file matches '{pattern}' (relative to {places}). Correct the path or the language code."
    )


def _is_backup(name: str, pattern: str) -> bool:
    """Unless the pattern itself asks for such names."""
    return bool(_BACKUP.search(name)) and not _BACKUP.search(Path(pattern).name)


def _checked_for_copies(files: list[str], key: str) -> list[str]:
    """dev.tsv.gz or dev.tsv.1 beside dev.tsv may be a copy or a further part, and reading a copy counts it twice."""
    known = set(files)
    for file in files:
        if (original := str(Path(file).with_suffix(""))) in known - {file}:
            raise InputError(f"{key}: {file} may be a copy of {original}. Move one away, or list the files by name.")
    return files
