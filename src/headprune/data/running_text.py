"""Data for the tasks that generate text: plain text, questions, and parallel text."""

from dataclasses import replace

from headprune.artifacts.examples import Example, Examples
from headprune.config.data import Source, TaskName
from headprune.data.columns import find_roles
from headprune.data.hub import hub_name
from headprune.data.languages import keep_language
from headprune.data.squad import read_questions
from headprune.data.table import Row, Table, is_blank
from headprune.data.text_tables import AS_TEXTS, TEXT_NAMES, text_tables
from headprune.data.vocabulary import LANGUAGES, is_usual_label, name_key
from headprune.errors import InputError

_PAIR_NAMES = [("source", "target"), ("src", "tgt"), ("src", "trg"), ("source", "reference"), ("source", "translation")]


def read_running_text(source: Source, task: TaskName) -> Examples:
    if source.originals:
        found = [_aligned(source.originals, source)]
    elif task == "translation":
        found = [_pairs(table, source) for table in text_tables(source, may_be_plain=False)]
    elif task == "question_answering":
        found = [read_questions(_in_language(table, source)) for table in text_tables(source, may_be_plain=True)]
    else:
        found = [_texts(table, source) for table in text_tables(source, may_be_plain=True)]
    items = [item for part in found for item in part.items]
    if not items:
        raise InputError(f"{_place(source)}: has no examples. Give others in data.{source.split}.")
    notices = [notice for part in found for notice in part.notices]
    # A paragraph comes once for each of its questions, and a premise once for each hypothesis.
    return Examples(items if task == "question_answering" else list(dict.fromkeys(items)), notices)


def _place(source: Source) -> str:
    return ", ".join(source.files) or hub_name(source)


def _in_language(table: Table, source: Source) -> Table:
    column = _column(table, source.format.columns.language, sorted(LANGUAGES), "language")
    return table if column is None else keep_language(table, {"language": column}, source.language)


def _column(table: Table, configured: str | None, usual: list[str], key: str) -> int | None:
    names = [name_key(name) for name in table.header or []]
    if configured and configured.isdecimal():
        return int(configured)
    if configured and name_key(configured) not in names and names not in ([], ["text"]):
        raise InputError(f"{table.name}: has no column '{configured}'. Correct data.format.columns.{key}.")
    return next((names.index(name_key(name)) for name in [configured, *usual] if name_key(name) in names), None)


def _texts(table: Table, source: Source) -> Examples:
    table = _in_language(table, source)
    column = _column(table, source.format.columns.text, TEXT_NAMES, "text")
    if column is None and any(row.width > 1 for row in table.rows):
        raise InputError(
            f"{table.name}: has several columns, and none is called text. Set data.format.columns.text to a name or a "
            "position from 0. If each line is one text, rename the file to .txt."
        )
    rows = [row for row in table.rows if not is_blank(row.cell(column or 0))]
    items = [Example((table.text(row, row.cell(column or 0), "text"),), (), table.origin(row)) for row in rows]
    return Examples(items, table.notices)


def _pairs(table: Table, source: Source) -> Examples:
    table, columns = _in_language(_unnested(table), source), source.format.columns
    names = [(source.source_language, source.language), *_PAIR_NAMES]
    original = _column(table, columns.text, [pair[0] for pair in names], "text")
    reference = _column(table, columns.label, [pair[1] for pair in names], "label")
    rows = [row for row in table.rows if row.width]
    is_labelled = sum(is_usual_label(row.cells[row.width - 1], AS_TEXTS) for row in rows) > len(rows) / 2
    if (
        table.header is None
        and original is reference is None
        and all(row.width <= 2 for row in rows)
        and not is_labelled
    ):
        original, reference = 0, 1
    if rows and (original is None or reference is None):
        raise InputError(
            f"{table.name}: found no columns for '{source.source_language}' and '{source.language}'. Name them in "
            "data.format.columns.text and .label or, if each language has a file of its own, set data.aligned: true."
        )
    items = [
        Example(
            (table.text(row, row.cell(original or 0), "text"),),
            (table.text(row, row.cell(reference or 0), "label"),),
            table.origin(row),
        )
        for row in rows
    ]
    return Examples(items, table.notices)


def _unnested(table: Table) -> Table:
    """The Hub keeps a pair in one column, `translation`, as a record by language."""
    if "translation" not in (table.header or []):
        return table
    records = [row.cell((table.header or []).index("translation")) for row in table.rows]
    if not all(isinstance(record, dict) for record in records):
        return table
    codes = list(dict.fromkeys(code for record in records for code in record))
    rows = [
        Row(row.number, [record.get(code) for code in codes]) for row, record in zip(table.rows, records, strict=True)
    ]
    return replace(table, rows=rows, header=codes)


def _aligned(originals: Source, references: Source) -> Examples:
    left, right = _segments(originals), _segments(references)
    cure = "With data.aligned, the two must correspond row by row."
    if len(left) != len(right):
        raise InputError(
            f"{_place(originals)} has {len(left)} texts, but {_place(references)} has {len(right)}. {cure}"
        )
    if left and [text for text, _ in left] == [text for text, _ in right]:
        raise InputError(
            f"{_place(references)} gives both languages the same texts. Put {{lang}} in the path or subset."
        )
    items = [
        Example((one,), (other,), origin)
        for (one, _), (other, origin) in zip(left, right, strict=True)
        if one and other
    ]
    halves = sum(bool(one) != bool(other) for (one, _), (other, _) in zip(left, right, strict=True))
    return Examples(items, [f"Skipped {halves} rows that are blank in one language. {cure}"] * bool(halves))


def _segments(source: Source) -> list[tuple[str, str]]:
    """Each text with its origin. Blank lines inside a plain file count, so that they cannot shift the alignment."""
    segments: list[tuple[str, str]] = []
    for table in (_in_language(each, source) for each in text_tables(source, may_be_plain=True)):
        if all(row.width <= 1 for row in table.rows):
            last = max((place for place, row in enumerate(table.rows) if row.width), default=-1)
            rows, columns = table.rows[: last + 1], [0]
        else:
            rows, columns = [row for row in table.rows if row.width], _text_columns(table, source)
        for row in rows:
            cells = [row.cell(column) for column in columns]
            segments += [("" if is_blank(cell) else table.text(row, cell, "text"), table.origin(row)) for cell in cells]
    return segments


def _text_columns(table: Table, source: Source) -> list[int]:
    """One named column, or else the one or two texts of a labelled data set such as XNLI."""
    columns = source.format.columns
    if columns.text_pair is None and (named := _column(table, columns.text, TEXT_NAMES, "text")) is not None:
        return [named]
    roles = find_roles(table, AS_TEXTS, columns, may_use_order=False)
    return [roles[role] for role in ("text", "text_pair") if role in roles]
