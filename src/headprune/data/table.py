"""Rows of cells, the form that every format is read into, and what a reader expects of them."""

import math
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from headprune.config.data import Columns
from headprune.data.contents import MAX_LINE_BYTES
from headprune.errors import InputError

CLASS = re.compile(r"(not_)?entailment|neutral|contradict(ion|ory)|positive|negative|-?\d{1,2}(\.0)?|-", re.I)
TAG = re.compile(r"ADJ|ADP|ADV|AUX|[CS]?CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SYM|VERB|X|O|[BIESM]-\w+", re.I)
LANGUAGES = "language lang locale languagecode langcode"
TEXTS = "text; context; content; sentence; paragraph; document"
FIRST_OF_PAIR = "premise sentence1 sentencea sent1 s1 text1 texta question1 1string"
SECOND_FILE = (
    " If the labels are in a second file, join the two line by line, as with `paste texts.txt labels.txt > data.tsv`."
)
Row = tuple[Any, ...]


@dataclass(frozen=True)
class Layout:
    names: dict[str, str]
    """The usual names of each column. Those before a semicolon win over those after it; two equals are ambiguous."""
    holds_words: bool = False
    """Rows may be tagged words, as in CoNLL's formats."""
    may_be_plain: bool = False
    """A file may be a text per line, without columns."""
    skips_settings: bool = False
    """In a format that names its columns, a position or an unknown name is taken to be meant for other files."""
    advice: str = ""
    """Ends the refusal of a file that may hold only one of the two columns."""

    def is_usual_label(self, cell: Any) -> bool:
        return bool((TAG if self.holds_words else CLASS).fullmatch(str(cell).strip()))

    def named_keys(self, cells: Iterable[Any], columns: Columns) -> set[str]:
        """The columns of which the cells hold a usual or a configured name."""
        found = {name for name in map(name_key, cells) if name and not name.isdecimal()}
        return {
            key
            for key, names in self.names.items()
            if found.intersection([*re.split("[; ]", names), name_key(getattr(columns, key, None) or "")])
        }

    def is_header(self, cells: Iterable[Any], columns: Columns) -> bool:
        return {"text", "label"} <= self.named_keys(cells, columns)

    def is_named(self, cells: Iterable[Any], columns: Columns) -> bool:
        """Whether any cell is the name of a column, also of one that is not read."""
        known = Layout({**self.names, "other": f"{TEXTS} {FIRST_OF_PAIR} source src"})
        return bool(known.named_keys(cells, columns))


def name_key(name: Any) -> str:
    """`Gold label`, `gold_label` and `goldLabel` are one name."""
    return re.sub(r"[\W_]", "", str(name).casefold())


@dataclass
class Table:
    name: str
    rows: list[Row | None]
    """Row n is at n - 1, so no number is stored. `()` is a blank row; None is no row, as in a title or a header."""
    header: list[str] | None = None
    is_declared: bool = False
    """Whether the format names its columns. Otherwise the header, if there is one, is among the rows."""
    unit: str = "line"
    """What row numbers count."""
    columns: dict[str, int] = field(default_factory=dict)
    """The position of each column that is read, by its key in data.format.columns."""
    notices: list[str] = field(default_factory=list)

    def filled(self, most: int | None = None) -> Iterator[tuple[int, Row]]:
        """The rows that hold something, with their numbers."""
        return islice(((number, row) for number, row in enumerate(self.rows, 1) if row), most)

    def origin(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def cell(self, number: int, key: str) -> Any:
        return cell_at(self.rows[number - 1] or (), self.columns[key])

    def text(self, number: int, key: str) -> str:
        return self.clean(number, key, self.cell(number, key))

    def clean(self, number: int, key: str, value: Any) -> str:
        """The value as trimmed, non-empty text. The row's number and the column's key are for the refusal."""
        if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
            value = str(value).lower().removesuffix(".0")
        if not isinstance(value, str):
            fault = "is empty" if is_blank(value) else f"is not plain text but {str(value)[:60]}"
        elif not (text := value.strip().strip("\ufeff")):
            fault = "is empty"
        elif len(value) > MAX_LINE_BYTES:
            fault = f"is longer than the limit of {MAX_LINE_BYTES:,} characters"
        elif not text.isascii() and text.encode(errors="ignore").decode() != text:
            fault = "holds half of a surrogate pair"
        else:
            # Some tokenizers read a letter with a separate accent as other tokens than the composed letter.
            return sys.intern(unicodedata.normalize("NFC", text))
        raise InputError(
            f"{self.origin(number)}: the {key} {fault}. Correct the row, or name another column in "
            f"data.format.columns.{key}."
        )


def cell_at(row: Row, column: int) -> Any:
    return row[column] if column < len(row) else None


def width(row: Row) -> int:
    """The number of cells up to the last that holds something."""
    return next((count for count in range(len(row), 0, -1) if not is_blank(row[count - 1])), 0)


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))
