"""Texts without labels: a text per line, or one column of a table."""

from headprune.artifacts.examples import Example, Examples
from headprune.config.data import Source
from headprune.data.layout import LANGUAGES, TEXTS, Layout
from headprune.data.table import is_blank, width
from headprune.data.tables import gathered, read_tables
from headprune.errors import InputError


def read_plain_texts(source: Source) -> Examples:
    tables, items = read_tables(source, Layout({"text": TEXTS, "language": LANGUAGES}, may_be_plain=True)), []
    for table in tables:
        if "text" not in table.columns and any(width(row) > 1 for _, row in table.filled()):
            raise InputError(
                f"{table.name}: has several columns, and none is called text. Set data.format.columns.text to a name "
                "or a position from 0. If each line is one text, rename the file to .txt."
            )
        table.columns.setdefault("text", 0)
        numbers = (number for number, _ in table.filled() if not is_blank(table.cell(number, "text")))
        items += [Example((table.text(number, "text"),), (), table.origin(number)) for number in numbers]
    # A paragraph comes once for each of its questions, and a premise once for each hypothesis.
    return gathered(list(dict.fromkeys(items)), tables, source)
