"""The one way from a source, files or a Hub split, to its tables."""

import re
from pathlib import Path

from headprune.artifacts.examples import Example, Examples
from headprune.config.data import Source
from headprune.data.columns import find_columns
from headprune.data.conllu import looks_like_conllu, read_conllu
from headprune.data.contents import decode_lines, read_bytes
from headprune.data.delimited import read_delimited
from headprune.data.header import separate_header
from headprune.data.hub import load_split, name_classes, source_name
from headprune.data.inline_labels import looks_like_fasttext, looks_like_iob, read_fasttext, read_iob
from headprune.data.languages import keep_language
from headprune.data.layout import Layout
from headprune.data.partitions import keep_split
from headprune.data.records import looks_like_json, read_json, read_parquet
from headprune.data.spreadsheet import read_xlsx
from headprune.data.table import Table
from headprune.errors import InputError


def read_tables(source: Source, layout: Layout) -> list[Table]:
    """Each table with only its data rows in the source's language, and with the columns that have a name."""
    tables = []
    given = [source.table] if source.table else [Path(file) for file in source.files]
    parts, features = (given, {}) if given else load_split(source)
    for part in parts:
        table = part if isinstance(part, Table) else _read_file(part, source, layout)
        if not table.is_declared:
            separate_header(table, layout, source.format)
            name_classes(table, features, source.label_map)
        if any(table.rows):
            find_columns(table, layout, source.format.columns)
            keep_split(table, source, layout.holds_words)
            tables.append(table)
        elif not layout.may_be_plain:
            raise InputError(f"{table.name}: has no examples. Check the file, or remove it from data.{source.split}.")
    return keep_language(tables, source.language)


def gathered(items: list[Example], tables: list[Table], source: Source) -> Examples:
    """The examples with their tables' notices. There must be some."""
    if not items:
        raise InputError(f"{source_name(source)}: has no examples. Give others in data.{source.split}.")
    return Examples(items, [notice for table in tables for notice in table.notices])


def _read_file(path: Path, source: Source, layout: Layout) -> Table:
    """Contents decide the format before the extension does, since files are often misnamed."""
    name, data, settings = path.name, read_bytes(path), source.format
    suffix = Path(re.sub(r"\.(gz|bz2|xz|zst)$", "", name.lower())).suffix
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name}: is an xls or a password-protected workbook. Save it as plain xlsx or CSV.")
    if data.startswith(b"PAR1\x15") or suffix == ".parquet":
        return read_parquet(name, data)
    if data.startswith(b"PK\x03\x04"):
        return read_xlsx(name, data, layout, source)
    is_array = bool(re.match(rb'(\xef\xbb\xbf)?\s*\[\s*\{\s*"', data[:200]))
    lines = decode_lines(name, data, settings.encoding, long_lines=suffix == ".json" or is_array)
    if not any(map(str.strip, lines)):
        return Table(name, [])
    if suffix in (".json", ".jsonl", ".ndjson") or is_array or looks_like_json(lines):
        return read_json(name, lines)
    if layout.holds_words and looks_like_conllu(lines, suffix):
        return read_conllu(name, lines)
    if not layout.may_be_plain and suffix != ".csv" and looks_like_fasttext(lines):
        if layout.holds_words:
            raise InputError(f"{name}: fastText's format holds a label for each text. Set task: text_classification.")
        return read_fasttext(name, lines)
    if layout.holds_words and looks_like_iob(lines):
        return read_iob(name, lines)
    if not layout.holds_words and suffix == ".conllu":
        raise InputError(f"{name}: CoNLL-U holds a tag for each word. Set task: token_classification.")
    if layout.may_be_plain and suffix not in (".tsv", ".csv", ".xlsx") and not settings.delimiter:
        return Table(name, [(line,) if line.strip() else () for line in lines], ["text"], is_declared=True)
    return read_delimited(name, lines, layout, settings)
