"""Formats that name their columns: JSON, SQuAD's nested JSON, Parquet and Arrow."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from headprune.data.contents import check_size
from headprune.data.labels import NO_LABEL
from headprune.data.table import Row, Table, width
from headprune.errors import InputError

BATCH_ROWS = 256


def records_table(name: str, records: Iterable[tuple[int, Any]], unit: str) -> Table:
    """A table of dicts, each given with its number from 1."""
    keys: dict[str, None] = {}
    rows: list[Row | None] = []
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(f'{name}, {unit} {number}: expected an object such as {{"text": ..., "label": ...}}.')
        if isinstance(record.get("translation"), dict):  # the Hub keeps a pair in one cell, by language
            record = {key: value for key, value in record.items() if key != "translation"} | record["translation"]
        keys |= dict.fromkeys(record)
        check_size(name, rows=number, columns=len(keys))
        row = tuple(_shared(record.get(key)) for key in keys)
        rows += [None] * (number - 1 - len(rows)) + [row if width(row) else ()]
    return Table(name, rows, list(keys), is_declared=True, unit=unit)


def _shared(value: Any) -> Any:
    """Equal words and tags share their memory."""
    return [sys.intern(item) if type(item) is str else item for item in value] if isinstance(value, list) else value


def looks_like_json(lines: list[str]) -> bool:
    return bool(re.match(r'\s*\{\s*"[^"\n]*"\s*:', next(filter(str.strip, lines)))) or _is_squad(lines)


def _is_squad(lines: list[str]) -> bool:
    return bool(re.match(r'\s*\{.{0,200}?"data".*"paragraphs"', " ".join(line[:1000] for line in lines[:20])))


def read_json(name: str, lines: list[str]) -> Table:
    if _is_squad(lines):
        return records_table(name, enumerate(_questions(name, _parse(name, 1, "\n".join(lines))), 1), "question")
    if next(filter(str.strip, lines)).lstrip().startswith("["):
        return records_table(name, enumerate(_parse(name, 1, "\n".join(lines)), 1), "record")
    records = ((number, _parse(name, number, line)) for number, line in enumerate(lines, 1) if line.strip())
    return records_table(name, records, "line")


def _parse(name: str, first_line: int, text: str) -> Any:
    def record(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(dict(pairs)) < len(pairs):
            raise ValueError("a key occurs twice")
        return {key: _shared(value) for key, value in pairs}

    try:
        return json.loads(text.lstrip("\ufeff"), object_pairs_hook=record)
    except (ValueError, RecursionError) as error:
        line, reason = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
        raise InputError(f"{name}, line {line}: not valid JSON ({reason}). Correct it, or copy it again.") from error


def _questions(name: str, squad: Any) -> Iterator[dict[str, Any]]:
    try:
        for paragraph in (paragraph for article in squad["data"] for paragraph in article["paragraphs"]):
            for item in paragraph["qas"]:
                yield {"context": paragraph["context"], "question": item["question"], "answers": item["answers"]}
    except (KeyError, TypeError) as error:
        raise InputError(
            f"{name}: not in SQuAD's layout ({error!r}). Each paragraph needs a context and qas, and each of those a "
            "question and answers."
        ) from error


def read_parquet(name: str, data: bytes) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        size = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
        check_size(name, size=size, rows=file.metadata.num_rows)
        about = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        return read_batches(name, file.iter_batches(BATCH_ROWS), about.get("info", {}).get("features") or {})
    except (pa.ArrowException, OSError, KeyError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{name}: not a readable Parquet file ({error}). Write or copy it again.") from error


def read_batches(name: str, batches: Iterable[Any], features: dict[str, Any]) -> Table:
    """`features` is the `datasets` library's description of the columns, which names the classes of integers."""

    def records() -> Iterator[dict[str, Any]]:
        size = 0
        for batch in batches:
            check_size(name, size=(size := size + batch.nbytes))
            for record in batch.to_pylist():
                yield {key: named(value, features.get(key)) for key, value in record.items()}

    return records_table(name, enumerate(records(), 1), "row")


def named(value: Any, feature: Any) -> Any:
    """A class number, or a list of them, as the feature's names. Any other value stays."""
    if isinstance(value, list) and feature:
        inner = feature[0] if isinstance(feature, list) else feature.get("feature")
        return [named(item, inner) for item in value]
    if isinstance(value, int) and isinstance(feature, dict) and (names := feature.get("names")):
        return NO_LABEL if value == -1 else names[value] if 0 <= value < len(names) else value
    return value
