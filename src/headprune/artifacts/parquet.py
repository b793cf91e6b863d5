"""Versioned Parquet files. What a table is about travels in its schema's metadata."""

import json
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from headprune.artifacts.files import StrPath, atomic, check_version
from headprune.errors import InputError


def write_parquet(path: StrPath, frame: pd.DataFrame, about: dict[str, Any], version: int) -> None:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    metadata = {"headprune": json.dumps({"format_version": version, **about}, sort_keys=True)}
    with atomic(path) as scratch:
        pq.write_table(table.replace_schema_metadata(metadata), scratch)


def read_parquet(path: StrPath, version: int) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The table and what it is about. `version` is the latest that this release reads."""
    try:
        table = pq.read_table(path)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read as Parquet ({error}). Check the path, or make it again.") from error
    about = json.loads((table.schema.metadata or {}).get(b"headprune", "{}"))
    check_version(path, about, version)
    del about["format_version"]
    return table.to_pandas(), about
