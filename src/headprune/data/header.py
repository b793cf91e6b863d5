"""Telling a table's title, column names and data rows apart."""

import re
from collections import Counter

from headprune.config.data import Format
from headprune.data.columns import is_prose
from headprune.data.table import Layout, Row, Table, cell_at, is_blank, width
from headprune.errors import InputError

SEARCHED_ROWS = 20


def separate_header(table: Table, layout: Layout, settings: Format) -> None:
    """Leaves only data rows and blank rows in the table, and sets its header if it has one."""
    top = dict(table.filled(SEARCHED_ROWS))
    if not top:
        return
    first = min(top)
    wide = next((number for number, row in top.items() if sum(not is_blank(cell) for cell in row) > 1), None)
    # A title is rows of one cell. With neither a blank row nor a header below, they may be data without labels.
    start = wide if wide and (settings.header or wide - 1 not in top) else first
    header = None
    if settings.header is not False:
        header = next((number for number, row in top.items() if layout.is_header(row, settings.columns)), None)
    if header is None and settings.header is not False:
        named = (
            number for number in ([wide, first] if wide else top) if layout.is_named(top[number], settings.columns)
        )
        header = next(
            (n for n in named if settings.header or layout.may_be_plain or _may_be_names(table, n, layout)), None
        )
        if header is None and settings.header:
            header = start
        elif header is None and (
            (wide == start and _may_be_names(table, start, layout, above_labels=True)) or _is_words_above_prose(table)
        ):
            raise InputError(
                f"{table.origin(start)}: may be column names or data {str(top[start])[:200]}. "
                "Name the columns in data.format.columns, or set data.format.header to true or false."
            )
        if header and not layout.may_be_plain:
            table.notices.append(
                f"{table.origin(header)}: read as names. If it is data, set data.format.header: false."
            )
    start = header or start
    for number, row in top.items():
        last = str(row[width(row) - 1]).strip()
        if number < start and width(row) == width(top[start]) and layout.is_usual_label(last) and not last.isdecimal():
            raise InputError(
                f"{table.origin(number)}: looks like data, but the column names follow on {table.unit} {start}. "
                "Move them to the top, or set data.format.header: false."
            )
    if start > first:
        table.notices.append(f"{table.name}: everything above {table.unit} {start} was skipped as a title.")
    skipped = header or start - 1
    table.rows[:skipped] = [None] * skipped
    if header:
        names = top[header]
        table.header = [str(cell).strip() for cell in names]
        if len(names) > 1:  # files that were joined end to end repeat their header, and their byte order mark
            table.rows = [() if row in (names, (f"\ufeff{names[0]}", *names[1:])) else row for row in table.rows]
    if table.unit == "line" and any(table.rows):
        _check_widths(table, top[header] if header else None, "" if header else layout.advice)


def _may_be_names(table: Table, number: int, layout: Layout, above_labels: bool = False) -> bool:
    """Whether no cell of the row is a label, by its spelling or by coming again in its column."""
    row = table.rows[number - 1] or ()
    rest = [other for other in table.rows[number:] if other and other != row]
    has_labels = False
    for column, cell in enumerate(row[: width(row)]):
        below = Counter(str(cell_at(other, column) or "").strip().casefold() for other in rest)
        is_last, value = column == width(row) - 1, str(cell).strip().casefold()
        if layout.is_usual_label(cell) or (value and value in below and (is_last or len(below) <= len(rest) / 10)):
            return False
        usual = sum(count for label, count in below.items() if layout.is_usual_label(label))
        has_labels |= bool(value) and (usual > len(rest) / 2 or (is_last and min(below.values(), default=0) > 1))
    return has_labels or not above_labels


def _is_words_above_prose(table: Table) -> bool:
    """A first row of single words, above nothing but sentences, names its columns in words that we do not know."""
    first, *rest = (row[: width(row)] for _, row in table.filled(SEARCHED_ROWS))
    if not rest or not all(re.fullmatch(r"[^\W\d][\w-]{0,19}", str(cell).strip()) for cell in first):
        return False
    columns = [[str(cell_at(row, column) or "") for row in rest] for column in range(len(first))]
    return not is_prose([str(cell) for cell in first]) and all(map(is_prose, columns))


def _check_widths(table: Table, header: Row | None, advice: str) -> None:
    """A row with a cell too many or too few has its values under the wrong columns."""
    shapes = Counter((len(row), width(row)) for row in table.rows if row)
    due_cells, due_width = (len(header), width(header)) if header else shapes.most_common(1)[0][0]
    # A stray delimiter at the end is harmless, but cannot be told from a shift where the last column may be empty.
    may_end_empty = any(cells == due_cells and filled < due_width for cells, filled in shapes)
    for number, row in table.filled():
        if len(row) != due_cells and (may_end_empty or width(row) != due_width):
            raise InputError(
                f"{table.origin(number)}: has {len(row)} field(s) where {due_cells} are due. Correct the line, or "
                f"check data.format.delimiter and data.format.quoting.{advice}"
            )
