"""Formats that declare their column names: JSON Lines, Parquet and Arrow."""

import json
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from headprune.data.contents import check_size
from headprune.data.labels import NO_LABEL
from headprune.data.table import Row, Table
from headprune.errors import InputError

BATCH_ROWS = 256


def read_json(name: str, lines: list[str]) -> Table:
    filled = [(number, line.lstrip("\ufeff")) for number, line in enumerate(lines, 1) if line.strip()]
    is_array = filled[0][1].lstrip().startswith("[")
    if is_array:
        records = list(enumerate(_parse(name, 1, "\n".join(lines)), 1))
    else:
        records = [(number, _parse(name, number, line)) for number, line in filled]
    table = Table(name, [], unit="record" if is_array else "line")
    keys: dict[str, None] = {}
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(
                f'{name}, {table.unit} {number}: expected an object such as {{"text": ..., "label": ...}}.'
            )
        keys |= dict.fromkeys(record)
        check_size(name, columns=len(keys))
        table.rows.append(Row(number, [record.get(key) for key in keys]))
    table.header = list(keys)
    return table


def _parse(name: str, first_line: int, text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        reason = getattr(error, "msg", error)
        raise InputError(f"{name}, line {line}: not valid JSON ({reason}). Write one object a line.") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError("a key occurs twice")
    return record


def read_parquet(name: str, data: bytes) -> Table:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        size = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
        check_size(name, size=size, rows=file.metadata.num_rows)
        about = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        features = about.get("info", {}).get("features") or {}
        return read_batches(name, file.schema_arrow.names, file.iter_batches(BATCH_ROWS), features)
    except (pa.ArrowException, OSError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{name}: not a readable Parquet file ({error}). Write or copy it again.") from error


def read_batches(name: str, header: list[str], batches: Iterable[Any], features: dict[str, Any]) -> Table:
    """`features` is the `datasets` library's description of the columns, which names the classes of integers."""
    table = Table(name, [], header=header, unit="row")
    class_names = [_class_names(features.get(column)) for column in header]
    size = 0
    for batch in batches:
        size += batch.nbytes
        check_size(name, size=size, rows=len(table.rows) + batch.num_rows)
        columns = [
            _named(column.to_pylist(), names) if names else column.to_pylist()
            for column, names in zip(batch.columns, class_names, strict=True)
        ]
        rows = enumerate(zip(*columns, strict=True), len(table.rows) + 1)
        table.rows += [Row(number, list(cells)) for number, cells in rows]
    return table


def _class_names(feature: Any) -> list[str] | None:
    if isinstance(feature, list) and feature:
        return _class_names(feature[0])
    if not isinstance(feature, dict):
        return None
    return feature.get("names") if feature.get("_type") == "ClassLabel" else _class_names(feature.get("feature"))


def _named(value: Any, names: list[str]) -> Any:
    if isinstance(value, list):
        return [_named(item, names) for item in value]
    if isinstance(value, int) and -1 <= value < len(names):
        return NO_LABEL if value == -1 else names[value]
    return value
