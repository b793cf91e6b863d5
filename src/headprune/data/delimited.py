"""Delimited text: finding the delimiter, and whether double quotes enclose fields or belong to the text."""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

from headprune.config.data import Format, TaskName
from headprune.data import contents
from headprune.data.table import Row, Table
from headprune.data.vocabulary import CLASS, is_header, is_usual_label
from headprune.errors import InputError

SAMPLE_LINES = 200
ENCLOSED = re.compile(r'"[^"]*(?:""[^"]*)*"')
# In a file of words `#` is a word like any other, so only CoNLL's own markers are passed over.
MARKER = re.compile(r"-DOCSTART-([\s,;|].*)?|# ?(newdoc|newpar)\b[^\t]*|# ?\w[\w. -]*=[^\t]*")


def read_delimited(name: str, lines: list[str], task: TaskName, settings: Format, one_column: bool = False) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), contents.MAX_LINE_BYTES))
    delimiter, lines = settings.delimiter, without_fence(lines)
    if declared := re.fullmatch(r"sep=(.)", lines[0]):  # Excel's convention
        delimiter, lines = declared[1], ["", *lines[1:]]
    if task == "token_classification":
        lines = ["" if MARKER.fullmatch(line) else line for line in lines]
    if one_column and settings.quoting is None and ".csv" in name.lower():
        # A CSV writer has enclosed every comma. A list typed by hand has not, and is read line by line.
        with suppress(InputError):
            rows = _split_quoted(name, lines, ",")
            if all(len(row.cells) < 2 for row in rows):
                return Table(name, rows)
    delimiter = "\t" if one_column else _find_delimiter(name, lines, task, settings, delimiter)
    # A CSV writer never leaves the word " bare, as a script that joins words and tags does.
    has_bare_quote = task == "token_classification" and any(
        line.startswith('"' + delimiter) and line.count('"') == 1 for line in lines
    )
    if settings.quoting is None and (delimiter in "\t " or has_bare_quote):
        return _detect_quoting(name, lines, delimiter)
    if settings.quoting is False:
        return Table(name, _split_plain(lines, delimiter))
    rows = _split_quoted(name, lines, delimiter)
    if settings.quoting is None:
        _check_no_rows_swallowed(name, rows, lines, delimiter)
    return Table(name, rows)


def without_fence(lines: list[str]) -> list[str]:
    """A table copied from Markdown keeps its code fence. Blanking the two lines keeps the others' numbers."""
    if not re.fullmatch(r"```\w*", next(filter(None, map(str.strip, lines)), "")):
        return lines
    filled = [place for place, line in enumerate(lines) if line.strip()]
    if len(filled) > 2 and lines[filled[-1]].strip() == "```":
        return ["" if place in (filled[0], filled[-1]) else line for place, line in enumerate(lines)]
    return lines


def _find_delimiter(name: str, lines: list[str], task: TaskName, settings: Format, preferred: str | None) -> str:
    numbered = list(islice(((n, line) for n, line in enumerate(lines, 1) if line.strip()), SAMPLE_LINES))
    sample = [line for _, line in numbered]
    candidates = [preferred or "\t", "\t", ",", ";", "|"] + [" "] * (task == "token_classification")
    fits = {delimiter: _fit(sample, delimiter, task, settings) for delimiter in candidates}
    best = [delimiter for delimiter, fit in fits.items() if fit == max(fits.values())]
    has_header, regular, _ = fits[best[0]]
    if not has_header and regular < 0.5:
        if preferred and any(preferred in line for line in sample):
            return preferred
        raise InputError(
            f"{name}, line {numbered[0][0]}: found no columns. Each row needs a text and a label, with a tab, comma, "
            "semicolon or | between them. Name any other character in data.format.delimiter."
        )
    rivals = [delimiter for delimiter in best if delimiter != " "]
    if len(rivals) > 1 and best[0] not in (preferred, "\t"):
        raise InputError(
            f"{name}, line {numbered[0][0]}: both '{best[0]}' and '{best[1]}' could separate the columns. "
            "Set data.format.delimiter."
        )
    return best[0]


def _fit(sample: list[str], delimiter: str, task: TaskName, settings: Format) -> tuple[bool, float, bool]:
    """Whether the delimiter reveals a header, the share of rows of one width, and whether they end in labels."""
    fits = []
    plain = [row.cells for row in _split_plain(sample, delimiter)]
    try:
        quoted = list(csv.reader(sample, delimiter=delimiter, skipinitialspace=True))
    except (csv.Error, ValueError):
        quoted = plain
    for rows in (plain, quoted):
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        regular = max(widths.values(), default=0) / len(rows)
        header = any(len(cells) > 1 and is_header(cells, task, settings) for cells in rows[:20])
        labelled = sum(is_usual_label(cells[-1], task) for cells in rows if len(cells) > 1) > len(rows) / 2
        fits.append((header, regular, labelled))
    header, regular, labelled = max(fits)
    # Prose rarely holds tabs, so a few damaged rows are no reason to prefer another delimiter.
    return header, 1.0 if delimiter == "\t" and regular >= 0.5 else regular, labelled


def _split_plain(lines: list[str], delimiter: str) -> list[Row]:
    if delimiter == " ":
        return [Row(number, re.split(r"[ \t]+", line.strip(" \t"))) for number, line in enumerate(lines, 1)]
    return [Row(number, line.split(delimiter)) for number, line in enumerate(lines, 1)]


def _split_quoted(name: str, lines: list[str], delimiter: str) -> list[Row]:
    rows, number = [], 1
    try:
        reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True)
        for cells in reader:
            rows.append(Row(number, cells))
            number = reader.line_num + 1
    except (csv.Error, ValueError) as error:
        raise _unbalanced(name, number) from error
    return rows


def _detect_quoting(name: str, lines: list[str], delimiter: str) -> Table:
    """In TSV, quotes are text unless the whole file shows the hand of a CSV writer."""
    plain = _split_plain(lines, delimiter)
    marked = [(row.number, cell.strip()) for row in plain for cell in row.cells if '"' in cell]
    if not any(cell.startswith('"') for _, cell in marked):
        return Table(name, plain)
    enclosed = [(number, cell) for number, cell in marked if ENCLOSED.fullmatch(cell)]
    escaped = [(number, cell) for number, cell in enclosed if '""' in cell[1:-1]]
    as_text = Table(name, plain, notices=[_quote_notice(name, n, "kept as text", "true") for n, _ in escaped[:1]])
    try:
        quoted = _split_quoted(name, lines, delimiter)
    except InputError:
        return as_text
    if len(enclosed) == len(marked):
        # Some writers enclose a whole column, and Excel encloses just the fields that hold a comma.
        filled = [row.cells for row in plain if row.width > 1]
        if escaped or any(all('"' in cell for cell in column) for column in zip(*filled[1:], strict=False)):
            return Table(name, quoted)
        if all(("," in cell) == ('"' in cell) for cells in filled for cell in cells):
            return Table(name, quoted, notices=[_quote_notice(name, enclosed[0][0], "removed", "false")])
        return Table(name, plain, notices=[_quote_notice(name, enclosed[0][0], "kept as text", "true")])
    # What is left are stray quotes, or enclosed fields that hold a tab or a line break.
    starts = [lines[row.number - 1] for row in quoted if row.width > 1]
    is_all_enclosed = len(starts) > 1 and all(line.startswith('"') for line in starts)
    if is_all_enclosed or _irregular(quoted) < _irregular(plain):
        _check_no_rows_swallowed(name, quoted, lines, delimiter)
        return Table(name, quoted)
    return as_text


def _irregular(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows if row.width)
    return widths.total() - max(widths.values(), default=0)


def _check_no_rows_swallowed(name: str, rows: list[Row], lines: list[str], delimiter: str) -> None:
    """Two stray quotes make valid CSV of the rows between them. The labels in those rows give that away."""
    ends = [row.number - 1 for row in rows[1:]] + [len(lines)]
    spanning = [(row, end) for row, end in zip(rows, ends, strict=True) if end > row.number]
    if not spanning:
        return
    seen = {(column, cell) for row in rows for column, cell in enumerate(row.cells) if cell.strip()}
    for row, end in spanning:
        first, last = lines[row.number - 1].split(delimiter), lines[end - 1].split(delimiter)
        if len(first) == len(last) == len(row.cells) and any(
            all((column, cell) in seen or CLASS.fullmatch(cell.strip()) for cell in cells)
            for column, cells in enumerate(zip(first, last, strict=True))
        ):
            raise _unbalanced(name, row.number)


def _unbalanced(name: str, number: int) -> InputError:
    return InputError(
        f"{name}, line {number}: a double quote opens a field but does not close it at its end. Correct the line, "
        "or set data.format.quoting: false if quotes are part of the text, true if fields may span lines."
    )


def _quote_notice(name: str, number: int, action: str, other: str) -> str:
    return f"{name}, line {number}: quotes around fields were {action}. Otherwise set data.format.quoting: {other}."
