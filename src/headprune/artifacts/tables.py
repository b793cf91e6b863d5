"""Result tables as TSV, the form that people open in spreadsheets and scripts."""

import re

import pandas as pd

from headprune.artifacts.files import StrPath, write_text

_TEXT_COLUMNS = (
    "language",
    "mask_language",
    "method",
    "option",
    "label",
    "file",
    "transferred",
    "other",
    "helps",
    "harms",
    "heads_of",
    "roles",
    "relations",
)
_FORMULA_START = re.compile(r"^(?=[=+\-@\t\r].)", re.DOTALL)
_ESCAPE = re.compile(r"^'(?=[=+\-@\t\r].)", re.DOTALL)


def write_table(path: StrPath, table: pd.DataFrame) -> None:
    # A leading apostrophe stops a spreadsheet from running text as a formula.
    safe = table.map(lambda cell: _FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell)
    write_text(path, safe.to_csv(sep="\t", index=False, float_format="%.6g", lineterminator="\n"))


def read_table(path: StrPath) -> pd.DataFrame:
    """Keeps language codes such as `nan` and `001` as they are."""
    table = pd.read_csv(
        path, sep="\t", converters=dict.fromkeys(_TEXT_COLUMNS, str), keep_default_na=False, na_values=[""]
    )
    for name in table.columns.intersection(list(_TEXT_COLUMNS)):
        # A text column that is empty throughout is read as numbers.
        cells = table[name].astype(object).fillna("").astype(str)
        table[name] = cells.map(lambda cell: _ESCAPE.sub("", cell))
    return table
