"""Delimited text as a table: the delimiter, and whether double quotes enclose fields or belong to the text."""

import csv
import re
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from headprune.config.data import Format
from headprune.data.contents import MAX_LINE_BYTES
from headprune.data.table import CLASS, Layout, Row, Table
from headprune.errors import InputError

ENCLOSED = re.compile(r'"[^"]*(?:""[^"]*)*"')
# CoNLL's own markers, which may stand anywhere.
_MARKER = re.compile(
    r"(\d+[\s,;|])?-DOCSTART-([\s,;|].*)?|# ?DOCSTART[\s,;|]*|# ?(newdoc|newpar)\b[^\t]*|# ?\w[\w. -]*=[^\t]*"
)
# As in `# id: 7` or `# id 7<TAB>domain=en`. No tag ends in a colon after a letter, and the word # has no space in it.
_KEYED = re.compile(r"# \w[\w.-]*:(\s.*)?|# \w[^\t]*\t\w+=\S*")
# A word's number, then at least a word and a tag.
_NUMBERED = re.compile(r"\d+([-.]\d+)?([\t ,;|]).+\2.+")
_SAMPLE_LINES = 2000


def read_delimited(name: str, lines: list[str], layout: Layout, settings: Format) -> Table:
    if declared := re.fullmatch(r"sep=(.)", lines[0]):  # Excel's convention
        lines, settings = ["", *lines[1:]], settings.model_copy(update={"delimiter": declared[1]})
    if layout.holds_words:
        lines = without_comments(lines, layout, settings)
    top = list(islice(filter(str.strip, lines), 200)) or [""]
    if re.fullmatch(r"\s*```\w*\s*", top[0]):
        raise InputError(f"{name}, line {lines.index(top[0]) + 1}: is a code fence. Delete it, and the last one too.")
    first = next((line for line in top[:20] if layout.is_named(re.split(r"[\t,;|]", line), settings.columns)), top[0])
    if layout.may_be_plain and not settings.delimiter and not re.search(r"[\t,;|]", ENCLOSED.sub("", first)):
        # One column. A CSV writer has enclosed every comma; a list typed by hand has not, and is read line by line.
        with suppress(InputError):
            table = _split(name, lines, ",", quoting=True)
            if settings.quoting is None and ".csv" in name.lower() and all(len(row) < 2 for _, row in table.filled()):
                return table
        delimiter = "\t"
    else:
        delimiter = _find_delimiter(f"{name}, line {lines.index(top[0]) + 1}", top, layout, settings)
    if settings.quoting and layout.holds_words:
        # Files that were joined from several writers may spell the word " both ways.
        lines = ['""""' + line[1:] if _starts_with_bare_quote(line, delimiter) else line for line in lines]
    if settings.quoting is not None:
        return _split(name, lines, delimiter, settings.quoting)
    # A CSV writer never leaves the word " bare, as a script that joins words and tags does.
    has_bare_quote = layout.holds_words and any(_starts_with_bare_quote(line, delimiter) for line in lines)
    if has_bare_quote:  # a part that came from a CSV writer spells the same word with four quotes
        lines = [line[3:] if line.startswith('""""' + delimiter) else line for line in lines]
    if delimiter in "\t " or has_bare_quote:
        return _split_tsv(name, lines, delimiter)
    return _checked_for_stray_quotes(_split(name, lines, delimiter, quoting=True), lines, delimiter)


def _starts_with_bare_quote(line: str, delimiter: str) -> bool:
    return line[:2] == '"' + delimiter and line.count('"') == 1


def _split(name: str, lines: list[str], delimiter: str, quoting: bool) -> Table:
    @lru_cache(2**14)  # tagged words repeat, and equal rows share their memory
    def shared(*cells: str) -> Row:
        return tuple(map(sys.intern, cells)) if "".join(cells).strip() else ()

    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    text = (line.replace("\t", " ").strip(" ") if delimiter == " " else line for line in lines)
    rows: list[Row | None] = []
    try:
        reader = csv.reader(
            (line + "\n" for line in text),
            delimiter=delimiter,
            quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
            skipinitialspace=quoting or delimiter == " ",
            strict=True,
        )
        for cells in reader:
            rows.append(shared(*cells))
            rows += [None] * (reader.line_num - len(rows))  # the further lines of a field that spans several
    except (csv.Error, ValueError) as error:
        raise _unbalanced(f"{name}, line {len(rows) + 1}") from error
    return Table(name, rows)


def _find_delimiter(origin: str, top: list[str], layout: Layout, settings: Format) -> str:
    """The one that reveals a header, or else gives the most rows the same number of fields, or else a last label."""
    bare = ENCLOSED.sub("field", "\n".join(top)).split("\n")
    fits = {}
    for delimiter in (settings.delimiter or "") + ("\t,;| " if layout.holds_words else "\t,;|"):
        counts = Counter(len(line.split(delimiter.strip(" ") or None)) for line in bare)
        share = max((rows for fields, rows in counts.items() if fields > 1), default=0) / len(bare)
        has_header = any(layout.is_header(line.split(delimiter), settings.columns) for line in top[:20])
        labels = sum(layout.is_usual_label(line.split(delimiter)[-1].strip('"')) for line in top)
        # Prose rarely holds tabs, so a few damaged rows are no reason to prefer another delimiter.
        fits[delimiter] = has_header, 1 if delimiter == "\t" and share >= 0.5 else share, labels > len(top) / 2
    best, *rivals = (delimiter for delimiter, fit in fits.items() if fit == max(fits.values()))
    if fits[best][:2] < (False, 0.5):
        if settings.delimiter and settings.delimiter in "".join(top):
            return settings.delimiter
        raise InputError(
            f"{origin}: found no columns. Name the character between them in data.format.delimiter.{layout.advice}"
        )
    if set(rivals) - {" "} and best not in (settings.delimiter, "\t"):
        raise InputError(
            f"{origin}: both '{best}' and '{rivals[0]}' could separate columns. Set data.format.delimiter."
            f"{layout.advice}"
        )
    return best


def _split_tsv(name: str, lines: list[str], delimiter: str) -> Table:
    """In TSV, quotes are text unless the whole file shows the hand of a CSV writer."""
    plain = _split(name, lines, delimiter, quoting=False)
    marked = [(number, cell.strip()) for number, row in plain.filled() for cell in row if '"' in cell]
    enclosed = [number for number, cell in marked if ENCLOSED.fullmatch(cell)]
    doubtful = [number for number, cell in marked if ENCLOSED.fullmatch(cell) and '""' in cell[1:-1]]
    notice = "{}: quotes around fields were {}. Otherwise set data.format.quoting: {}."
    if enclosed and len(enclosed) == len(marked):
        # Some writers enclose a whole column, and Excel encloses just the fields that hold a comma.
        quoted, rows = _split(name, lines, delimiter, quoting=True), [row for row in plain.rows if row and any(row[1:])]
        if doubtful or any(all('"' in cell for cell in column) for column in zip(*rows[1:], strict=False)):
            return quoted
        if all(("," in cell) == ('"' in cell) for row in rows for cell in row):
            return replace(quoted, notices=[notice.format(plain.origin(enclosed[0]), "removed", "false")])
        doubtful = enclosed
    elif any(cell[0] == '"' and cell != '"' for _, cell in marked):
        # Stray quotes, or enclosed fields that hold a tab or a line break.
        with suppress(InputError):
            quoted = _split(name, lines, delimiter, quoting=True)
            starts = [lines[number - 1][0] for number, row in quoted.filled() if any(row[1:])]
            if (len(starts) > 1 and set(starts) == {'"'}) or _count_ragged(quoted) < _count_ragged(plain):
                return _checked_for_stray_quotes(quoted, lines, delimiter)
    return replace(plain, notices=[notice.format(plain.origin(n), "kept as text", "true") for n in doubtful[:1]])


def _count_ragged(table: Table) -> int:
    counts = Counter(map(len, filter(None, table.rows)))
    return counts.total() - max(counts.values(), default=0)


def _checked_for_stray_quotes(table: Table, lines: list[str], delimiter: str) -> Table:
    """Two stray quotes make valid CSV of the rows between them. The labels in those rows give that away."""
    spans = [(number, row, extra) for number, row in table.filled() if (extra := "".join(row).count("\n"))]
    seen = {cell for _, row in table.filled() for cell in enumerate(row) if cell[1].strip()} if spans else set()
    for number, row, extra in spans:
        first, last = lines[number - 1].split(delimiter), lines[number - 1 + extra].split(delimiter)
        if len(first) == len(last) == len(row) and any(
            all((column, cell) in seen or CLASS.fullmatch(cell.strip()) for cell in cells)
            for column, cells in enumerate(zip(first, last, strict=True))
        ):
            raise _unbalanced(table.origin(number))
    return table


def _unbalanced(origin: str) -> InputError:
    return InputError(
        f"{origin}: a double quote opens a field but does not close it at its end. Correct the line, "
        "or set data.format.quoting: false if quotes are part of the text, true if fields may span lines."
    )


def without_comments(lines: list[str], layout: Layout, settings: Format) -> list[str]:
    """Blanks each line that starts with `#` above a sentence, unless it has the shape of the file's words."""
    words = list(islice((line for line in lines if line.strip() and not line.startswith("#")), _SAMPLE_LINES))
    has_tabs = sum("\t" in line for line in words) > len(words) / 2
    widths = Counter(len(line.split()) for line in words)
    tags = {line.split()[-1] for line in words}
    is_spaced = not has_tabs and len(widths) == 1 and 1 not in widths
    is_numbered = sum(bool(_NUMBERED.match(line)) for line in words) > len(words) * 0.8
    first = next(filter(str.strip, lines), "")

    def is_comment(line: str) -> bool:
        if _KEYED.fullmatch(line):
            return True
        if is_numbered:
            # No word stands in the first column, but `#` may be that column's name.
            if settings.header and line == first and re.match(r"#\w*[\t,;|]", line):
                return False
            return not layout.is_header(re.split(r"[\t,;|]" if has_tabs else r"[ ,;|]", line), settings.columns)
        if has_tabs and re.match(r"##+ +\S", line):  # KLUE's comments hold tabs
            return line.split()[-1] not in tags or len(line.split()) > 2
        if has_tabs:
            # `# SYM` is a word that has lost its tab, and is refused as such.
            return "\t" not in line and " " in line.strip() and line[1:].strip() not in tags
        return is_spaced and len(line.split()) > 1 and len(line.split()) not in widths

    kept: list[str] = []
    for line in lines:
        is_above_sentence = not kept or not kept[-1].strip()
        is_skipped = _MARKER.fullmatch(line) or (line.startswith("#") and is_above_sentence and is_comment(line))
        kept.append("" if is_skipped else line)
    return kept
