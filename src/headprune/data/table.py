"""Rows of cells: the form that every file format is read into."""

import math
import unicodedata
from dataclasses import dataclass, field
from typing import Any

from headprune.data import contents
from headprune.errors import InputError


@dataclass(slots=True)
class Row:
    number: int
    cells: list[Any]
    width: int = field(init=False)
    """The number of cells up to the last that holds something; 0 for a blank row."""

    def __post_init__(self) -> None:
        self.width = len(self.cells)
        while self.width and is_blank(self.cells[self.width - 1]):
            self.width -= 1

    def cell(self, column: int) -> Any:
        return self.cells[column] if column < len(self.cells) else None


@dataclass
class Table:
    name: str
    rows: list[Row]
    header: list[str] | None = None
    """The column names, where the format declares them. Otherwise they may be among the rows."""
    unit: str = "line"
    """What row numbers count. Only lines can have too many or too few cells."""
    notices: list[str] = field(default_factory=list)

    def origin(self, row: Row) -> str:
        return f"{self.name}, {self.unit} {row.number}"

    def text(self, row: Row, value: Any, key: str) -> str:
        """The value as clean, non-empty text. `key` is the entry of data.format.columns that chose it."""
        if isinstance(value, str):
            if len(value) > contents.MAX_LINE_BYTES:
                raise self._refusal(row, key, f"is longer than the limit of {contents.MAX_LINE_BYTES:,} characters")
            if text := value.strip().strip("\ufeff"):
                return text if text.isascii() else self._composed(row, text, key)
        elif isinstance(value, bool):
            return str(value).lower()
        elif isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
            return str(value).removesuffix(".0")
        elif not is_blank(value):
            raise self._refusal(row, key, f"is not plain text but {str(value)[:60]}")
        raise self._refusal(row, key, "is empty")

    def _composed(self, row: Row, text: str, key: str) -> str:
        try:
            text.encode()
        except UnicodeEncodeError:
            raise self._refusal(row, key, "holds half of a surrogate pair") from None
        # Some tokenizers read a letter with a separate accent as other pieces than the composed letter.
        return unicodedata.normalize("NFC", text)

    def _refusal(self, row: Row, key: str, fault: str) -> InputError:
        return InputError(
            f"{self.origin(row)}: the {key} {fault}. Correct the row, or name another column in "
            f"data.format.columns.{key}."
        )


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))
