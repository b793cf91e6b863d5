"""A split of a Hub data set, or of a local folder in the Hub's layout."""

import tempfile
from functools import partial
from pathlib import Path

from headprune.config.data import Source, split_names
from headprune.data.contents import check_size
from headprune.data.records import BATCH_ROWS, read_batches
from headprune.data.table import Table
from headprune.errors import InputError

# Only formats that hold nothing but data; other loaders may unpickle.
LOADERS = ("parquet", "json", "csv", "arrow", "cache")


def source_name(source: Source) -> str:
    if source.table:
        return source.table.name
    return ", ".join(source.files) or (f"{source.hub} ({source.subset})" if source.subset else str(source.hub))


def load_split(source: Source) -> list[Table | Path]:
    """The split as a table, or its files where `datasets` would misread them."""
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
                return [Path(file) for file in datasets.DownloadManager().download(files)]
            if declared := (builder.info.splits or {}).get(split):
                check_size(f"{name}, {split}", size=declared.num_bytes or 0, rows=declared.num_examples or 0)
            if len(all_files := builder.config.data_files or {}) > 1:
                # A builder prepares every split that it knows of, so this one is told of just the one.
                builder = open_builder(data_files={split: list(all_files[split])}, features=builder.info.features)
            builder.download_and_prepare(verification_mode="no_checks")
            data = builder.as_dataset(split)
            batches = data.with_format("arrow").iter(BATCH_ROWS)
            return [read_batches(f"{name}, {split}", batches, data.features.to_dict())]
    except InputError:
        raise
    except Exception as error:  # datasets raises anything from ValueError to its HTTP client's own errors
        reason = " ".join(f"{error} {error.__cause__ or ''}".split())[:600]
        raise InputError(
            f"{name}: cannot be loaded ({reason}). Check data.hub, data.subset and data.revision. "
            "Loading scripts are never run: a data set that has one needs a copy in Parquet."
        ) from error


def _choose_split(source: Source, present: list[str]) -> str:
    wanted = split_names(source.split, source.hub_split)
    for name in wanted:
        if name in present:
            return name
    cure = f"Name one in data.splits.{source.split}, or give files in data.{source.split}."
    if source.split == "dev":
        cure += " Or set data.dev_from_test: true to score heads on a part of the test data."
    raise InputError(f"{source_name(source)}: has no split {' or '.join(wanted)}, only {', '.join(present)}. {cure}")
