"""A split of a Hub data set, or of a local folder in the Hub's layout."""

import re
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from headprune.config.data import Source, split_names
from headprune.data.contents import check_size
from headprune.data.labels import plain_label
from headprune.data.records import BATCH_ROWS, named, read_batches
from headprune.data.table import Table, cell_at
from headprune.errors import InputError, NotFoundError

# Only formats that hold nothing but data; other loaders may unpickle.
LOADERS = ("parquet", "json", "csv", "arrow", "cache")


def source_name(source: Source) -> str:
    if source.table:
        return source.table.name
    return ", ".join(source.files) or (f"{source.hub} ({source.subset})" if source.subset else str(source.hub))


def load_split(source: Source) -> tuple[list[Table | Path], dict[str, Any]]:
    """The split as a table. Where `datasets` would misread its files: those, with the card's features."""
    import datasets

    name = source_name(source)
    try:
        # A local folder is prepared anew, so that a cached copy cannot hide an edit.
        with tempfile.TemporaryDirectory() as scratch:
            cache = scratch if Path(str(source.hub)).is_dir() else None
            open_builder = partial(
                datasets.load_dataset_builder, source.hub, source.subset, revision=source.revision, cache_dir=cache
            )
            builder = open_builder()
            modules = [kind.__module__ for kind in type(builder).__mro__ if ".packaged_modules." in kind.__module__]
            loader = modules[0].split(".")[2] if modules else "script"
            split = _choose_split(source, list(map(str, builder.config.data_files or builder.info.splits or [])))
            if loader not in LOADERS:
                raise InputError(f"{name}: holds {loader} files. data.hub takes Parquet, JSON, CSV or Arrow.")
            if loader == "csv":
                # pandas, which would parse these, turns the word NA into a gap and lets a stray quote swallow rows.
                files = [str(file) for file in builder.config.data_files[split]]
                features = builder.info.features.to_dict() if builder.info.features else {}
                return [Path(file) for file in datasets.DownloadManager().download(files)], features
            if declared := (builder.info.splits or {}).get(split):
                check_size(f"{name}, {split}", size=declared.num_bytes or 0, rows=declared.num_examples or 0)
            if len(all_files := builder.config.data_files or {}) > 1:
                # A builder prepares every split that it knows of, so this one is told of just the one.
                builder = open_builder(data_files={split: list(all_files[split])}, features=builder.info.features)
            builder.download_and_prepare(verification_mode="no_checks")
            data = builder.as_dataset(split)
            batches = data.with_format("arrow").iter(BATCH_ROWS)
            return [read_batches(f"{name}, {split}", batches, data.features.to_dict())], {}
    except InputError:
        raise
    except Exception as error:  # datasets raises anything from ValueError to its HTTP client's own errors
        reason = " ".join(f"{error} {error.__cause__ or ''}".split())[:600]
        raise InputError(
            f"{name}: cannot be loaded ({reason}). Check data.hub, data.subset and data.revision. "
            "Loading scripts are never run: a data set that has one needs a copy in Parquet."
        ) from error


def name_classes(table: Table, features: dict[str, Any], label_map: dict[str, str]) -> None:
    """Replaces the label numbers of a delimited file by the class names in its data set's card."""
    for column, name in enumerate(table.header or features):
        feature = features.get(name)
        if not feature or "ClassLabel" not in str(feature):
            continue
        names = feature.get("names", []) if isinstance(feature, dict) else []
        cells = {number: plain_label(cell_at(row, column) or "") for number, row in table.filled()}
        values = set(cells.values())
        # Numbers that the config names stay. Stars from 1 to 5 are names already, since no class has the number 5.
        if (values - {"-1"}) & label_map.keys() or (values <= set(names) and str(len(names)) in values):
            continue
        for number, row in table.filled():
            ids = [int(each) for each in re.findall(r"-?\d+", cells[number])]
            if ids and re.fullmatch(r"\[?[\d\s,-]+\]?", cells[number]):
                found = named(ids[0] if names and len(ids) == 1 else ids, feature)
                table.rows[number - 1] = (*row[:column], found, *row[column + 1 :])


def _choose_split(source: Source, present: list[str]) -> str:
    wanted = split_names(source.split, source.hub_split)
    for name in wanted:
        if name in present:
            return name
    cure = f"Name one in data.splits.{source.split}, or give files in data.{source.split}."
    if source.split == "dev":
        cure += " Or set data.dev_from_test: true to score heads on a part of the test data."
    message = f"{source_name(source)}: has no split {' or '.join(wanted)}, only {', '.join(present)}. {cure}"
    raise NotFoundError(message)
