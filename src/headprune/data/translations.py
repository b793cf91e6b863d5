"""Sentences and their translations: two columns of a table, or two sources that correspond row by row."""

from headprune.artifacts.examples import Example, Examples
from headprune.config.data import Source
from headprune.data.columns import find_columns
from headprune.data.hub import source_name
from headprune.data.labelled_texts import LABELLED, text_keys
from headprune.data.layout import LANGUAGES, TEXTS, Layout, name_key
from headprune.data.table import is_blank, width
from headprune.data.tables import gathered, read_tables
from headprune.errors import InputError


def read_translations(source: Source) -> Examples:
    if source.originals:
        return _read_aligned(source.originals, source)
    names = {
        "text": f"{name_key(source.source_language)}; source; src",
        "label": f"{name_key(source.language)}; target; tgt; trg; reference; translation",
        "language": LANGUAGES,
    }
    tables, items = read_tables(source, Layout(names)), []
    for table in tables:
        rows = [row[: width(row)] for _, row in table.filled()]
        is_labelled = sum(LABELLED.is_usual_label(row[-1]) for row in rows) > len(rows) / 2
        if table.header is None and not table.columns and max(map(len, rows)) <= 2 and not is_labelled:
            table.columns = {"text": 0, "label": 1}
        if not {"text", "label"} <= table.columns.keys():
            raise InputError(
                f"{table.name}: found no columns for '{source.source_language}' and '{source.language}'. Name them in "
                "data.format.columns.text and .label or, if each language has its own file, set data.aligned: true."
            )
        for number, _ in table.filled():
            items.append(Example((table.text(number, "text"),), (table.text(number, "label"),), table.origin(number)))
    return gathered(list(dict.fromkeys(items)), tables, source)


def _read_aligned(originals: Source, source: Source) -> Examples:
    left, right = _segments(originals), _segments(source)
    name, cure = source_name(source), "With data.aligned, the two must correspond row by row."
    if len(left) != len(right):
        raise InputError(f"{source_name(originals)} has {len(left)} texts, but {name} has {len(right)}. {cure}")
    pairs = [(one, other, origin) for (one, _), (other, origin) in zip(left, right, strict=True)]
    if pairs and all(one == other for one, other, _ in pairs):
        raise InputError(f"{name} gives both languages the same texts. Put {{lang}} in the path or subset.")
    items = [Example((one,), (other,), origin) for one, other, origin in pairs if one and other]
    examples = gathered(list(dict.fromkeys(items)), [], source)
    if halves := sum(bool(one) != bool(other) for one, other, _ in pairs):
        examples.notices.append(f"Skipped {halves} rows that are blank in one language. {cure}")
    return examples


def _segments(source: Source) -> list[tuple[str, str]]:
    """Each text with its origin. Blank lines inside a plain file count, so that they cannot shift the alignment."""
    segments = []
    names = {"text": TEXTS, "language": LANGUAGES, "heading": name_key(source.language)}
    for table in read_tables(source, Layout(names, may_be_plain=True)):
        keys, numbers = ["text"], [number for number, _ in table.filled()]
        if all(width(row) == 1 for _, row in table.filled()):
            table.columns = {"text": 0}
            numbers = [number for number, row in enumerate(table.rows[: numbers[-1]], 1) if row is not None]
        elif "text" not in table.columns or source.format.columns.text_pair:
            # A labelled data set such as XNLI, whose texts are taken in turn.
            find_columns(table, Layout(LABELLED.names), source.format.columns)
            keys = text_keys(table, source.format)
        for number in numbers:
            texts = ("" if is_blank(table.cell(number, key)) else table.text(number, key) for key in keys)
            segments += [(text, table.origin(number)) for text in texts]
    return segments
