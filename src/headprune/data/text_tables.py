"""Files and Hub splits of unlabelled text as tables, with their column names found."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from headprune.config.data import Source, TaskName
from headprune.data import contents
from headprune.data.delimited import ENCLOSED, read_delimited, without_fence
from headprune.data.files import declared_table, file_suffix
from headprune.data.header import SEARCHED_ROWS, below_title, separate_header, top_rows
from headprune.data.hub import load_split
from headprune.data.squad import looks_like_squad, squad_table
from headprune.data.table import Row, Table
from headprune.data.vocabulary import COLUMN_NAMES, name_key

TEXT_NAMES = ["text", "context", "content", "sentence", "paragraph", "document"]
# The layout of a table of texts is found as for classification, without asking for a label.
AS_TEXTS: TaskName = "text_classification"
_TABLES = (".tsv", ".csv", ".xlsx")
_DELIMITER = re.compile(r"[\t,;|]")


def text_tables(source: Source, may_be_plain: bool) -> list[Table]:
    parts: list[Table | Path] = [Path(file) for file in source.files] or load_split(source)
    return [part if isinstance(part, Table) else _table(part, source, may_be_plain) for part in parts]


def _table(path: Path, source: Source, may_be_plain: bool) -> Table:
    suffix = file_suffix(path)
    data = contents.read_bytes(path, long_lines=suffix == ".json")
    if not data.startswith((contents.PARQUET, contents.ZIP, contents.OLD_EXCEL)):
        lines = contents.decode_lines(path.name, data, source.format.encoding)
        if looks_like_squad(lines):
            return squad_table(path.name, lines)
    table = declared_table(path, data, source, AS_TEXTS)
    if isinstance(table, list):
        is_table = suffix in _TABLES or source.format.delimiter or not may_be_plain
        top = list(islice(filter(str.strip, without_fence(table)), SEARCHED_ROWS))
        if not is_table or not top:
            return Table(path.name, [Row(number, [line]) for number, line in enumerate(table, 1)], header=["text"])
        first = next((line for line in top if _holds_a_name(_DELIMITER.split(line), source)), top[0])
        # One column has no delimiter to find.
        has_one_column = may_be_plain and not (_DELIMITER.search(ENCLOSED.sub("", first)) or source.format.delimiter)
        table = read_delimited(path.name, table, AS_TEXTS, source.format, has_one_column)
    return table if table.header is not None else _with_header(table, source)


def _with_header(table: Table, source: Source) -> Table:
    top = top_rows(table)
    if not top:
        return replace(table, rows=[], header=["text"])
    # A title is rows of one cell, so no row after the first wider one can be the header.
    wide = next((row for row in top if row.width > 1), None)
    named = next((row for row in ([wide, top[0]] if wide else top) if _holds_a_name(row.cells, source)), None)
    has_header = bool(named) if source.format.header is None else source.format.header
    header = named or wide or top[0]
    if has_header and header.width == 1:
        table = below_title(table, header)
        return replace(table, rows=table.rows[1:], header=[str(header.cells[0]).strip()])
    return separate_header(table, AS_TEXTS, source.format.model_copy(update={"header": has_header}))


def _holds_a_name(cells: Iterable[object], source: Source) -> bool:
    configured = [name for name in source.format.columns.model_dump(exclude_none=True).values() if not name.isdecimal()]
    usual = [*TEXT_NAMES, *COLUMN_NAMES[AS_TEXTS]["text"][0], "source", "src", source.source_language, *configured]
    return not set(map(name_key, filter(None, usual))).isdisjoint(map(name_key, cells))
