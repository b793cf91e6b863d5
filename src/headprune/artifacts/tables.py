"""Tables on disk: TSV for people and their spreadsheets, and versioned Parquet between stages."""

import json
import re
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from headprune.artifacts.files import StrPath, atomic, check_version, write_text
from headprune.errors import InputError

_TEXT_COLUMNS = (
    "language",
    "mask_language",
    "method",
    "option",
    "label",
    "file",
    "transferred",
    "other",
    "helps",
    "harms",
    "heads_of",
    "roles",
    "relations",
    "text",
    "original",
    "answer",
    "gold",
)
_FORMULA_START = re.compile(r"^(?=[=+\-@\t\r].)", re.DOTALL)
_ESCAPE = re.compile(r"^'(?=[=+\-@\t\r].)", re.DOTALL)


def write_table(path: StrPath, table: pd.DataFrame) -> None:
    # A leading apostrophe stops a spreadsheet from running text as a formula.
    safe = table.map(lambda cell: _FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell)
    write_text(path, safe.to_csv(sep="\t", index=False, float_format="%.6g", lineterminator="\n"))


def read_table(path: StrPath) -> pd.DataFrame:
    """Keeps language codes such as `nan` and `001` as they are."""
    table = pd.read_csv(
        path, sep="\t", converters=dict.fromkeys(_TEXT_COLUMNS, str), keep_default_na=False, na_values=[""]
    )
    for name in table.columns.intersection(list(_TEXT_COLUMNS)):
        # A text column that is empty throughout is read as numbers.
        cells = table[name].astype(object).fillna("").astype(str)
        table[name] = cells.map(lambda cell: _ESCAPE.sub("", cell))
    return table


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
