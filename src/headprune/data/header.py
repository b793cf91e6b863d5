"""Telling a table's title, column names and data rows apart."""

from collections import Counter
from dataclasses import replace
from itertools import islice

from headprune.config.data import Format, TaskName
from headprune.data.table import Row, Table, is_blank
from headprune.data.vocabulary import is_header, is_usual_label, named_roles
from headprune.errors import InputError

SEARCHED_ROWS = 20


def separate_header(table: Table, task: TaskName, settings: Format) -> Table:
    """The table with only data rows and blank rows, and with its header if it has one."""
    top = top_rows(table)
    if not top:
        return replace(table, rows=[])
    header = None
    if settings.header is not False:
        header = next((row for row in top if row.width > 1 and is_header(row.cells, task, settings)), None)
    start = header or _first_below_title(top, settings)
    above = [row for row in top if row.number < start.number]
    table = below_title(table, start)
    rows, notices = table.rows, table.notices
    if header is None and settings.header is not False and _has_unusual_header(table, rows, task, settings):
        header = start
        notices.append(f"{table.origin(start)}: read as column names. If it is data, set data.format.header: false.")
    for row in above:
        last = str(row.cells[row.width - 1]).strip()
        if row.width == start.width and is_usual_label(last, task) and not last.isdecimal():
            raise InputError(
                f"{table.origin(row)}: looks like data, but the column names follow on {table.unit} {start.number}. "
                "Move them to the top, or set data.format.header: false."
            )
    names = None
    if header:
        names = [str(cell).strip() for cell in header.cells]
        # Files that were joined end to end repeat their header.
        rows = [row if _unmarked(row) != header.cells else Row(row.number, []) for row in rows[1:]]
    if table.unit == "line":
        _check_widths(table, rows, header)
    return replace(table, rows=rows, header=names, notices=notices)


def top_rows(table: Table) -> list[Row]:
    return list(islice((row for row in table.rows if row.width), SEARCHED_ROWS))


def below_title(table: Table, start: Row) -> Table:
    has_title = any(row.width for row in table.rows if row.number < start.number)
    notice = f"{table.name}: everything above {table.unit} {start.number} was skipped as a title."
    rows = [row for row in table.rows if row.number >= start.number]
    return replace(table, rows=rows, notices=table.notices + [notice] * has_title)


def _unmarked(row: Row) -> list[str]:
    return [str(row.cells[0]).lstrip("\ufeff"), *row.cells[1:]] if row.cells else []


def _filled(row: Row) -> int:
    return sum(not is_blank(cell) for cell in row.cells)


def _first_below_title(top: list[Row], settings: Format) -> Row:
    """A title is rows of one cell. With neither a blank row nor a header below, they may be data without labels."""
    index = next((index for index, row in enumerate(top) if _filled(row) > 1), 0)
    is_set_apart = index and top[index].number > top[index - 1].number + 1
    return top[index] if is_set_apart or settings.header else top[0]


def _has_unusual_header(table: Table, rows: list[Row], task: TaskName, settings: Format) -> bool:
    if settings.header:
        return True
    first, *rest = (row for row in rows if row.width)
    if _filled(first) < 2 or any(is_usual_label(cell, task) for cell in first.cells):
        return False
    looks_like_names = False
    for column, cell in enumerate(first.cells):
        if is_blank(cell):
            continue
        below = Counter(str(row.cell(column) or "").strip().casefold() for row in rest)
        if str(cell).strip().casefold() in below and (column == first.width - 1 or len(below) <= len(rest) / 10):
            return False
        usual = sum(count for value, count in below.items() if is_usual_label(value, task))
        is_label_column = usual > len(rest) / 2 or (column == first.width - 1 and min(below.values(), default=0) > 1)
        looks_like_names = looks_like_names or is_label_column
    if named_roles(first.cells, task, settings):
        return True
    if looks_like_names:
        raise InputError(
            f"{table.origin(first)}: may be column names or data ({', '.join(str(c)[:30] for c in first.cells[:8])}). "
            "Name the columns in data.format.columns, or set data.format.header to true or false."
        )
    return False


def _check_widths(table: Table, rows: list[Row], header: Row | None) -> None:
    """A row with a cell too many or too few has its values under the wrong columns."""
    shapes = [(len(row.cells), width, row) for row in rows if (width := row.width)]
    if not shapes:
        return
    usual = Counter((cells, width) for cells, width, _ in shapes).most_common(1)[0][0]
    due_cells, due_width = (len(header.cells), header.width) if header else usual
    # A stray delimiter at the end is harmless, but cannot be told from a shift where the last column may be empty.
    may_end_empty = any(cells == due_cells and width < due_width for cells, width, _ in shapes)
    for cells, width, row in shapes:
        if cells != due_cells and (may_end_empty or width != due_width):
            raise InputError(
                f"{table.origin(row)}: has {cells} field(s) where {due_cells} are due. Correct the line, or check "
                "data.format.delimiter and data.format.quoting."
            )
