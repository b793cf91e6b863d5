"""One language's rows from tables that hold several."""

import sys

from headprune.data.table import Table, is_blank
from headprune.errors import InputError


def keep_language(tables: list[Table], language: str) -> list[Table]:
    """The tables that have rows in the language. One without is no fault while another has some."""
    kept, absences = [], []
    for table in tables:
        codes = _codes(table) if "language" in table.columns else []
        present, wanted = set(filter(None, codes)), _plain(language)
        if not language and len(present) > 1:
            raise InputError(
                f"{table.name}: holds the languages {', '.join(sorted(present)[:40])}. Pass language= to Pruner."
            )
        wanted = wanted or min(present, default="")
        regional = sorted(code for code in present if code.startswith(wanted + "-"))
        if wanted not in present and len(regional) == 1:
            wanted = regional[0]
        elif regional:
            table.notices.append(f"{table.name}: rows marked {', '.join(regional)} were not read as '{language}'.")
        for place, code in enumerate(codes):
            if code and code != wanted:
                table.rows[place] = ()  # blank, so that it still ends a sentence
        if any(table.rows):
            kept.append(table)
        else:
            others = ", ".join(sorted(present)[:40])
            absences.append(f"{table.name}: has no rows in the language '{language}', only in {others}.")
    if absences and not kept:
        raise InputError(
            f"{absences[0]} Use these codes in `languages`, or name another column in data.format.columns.language."
        )
    if absences:
        kept[0].notices += absences
    return kept


def _codes(table: Table) -> list[str]:
    codes, code = [""] * len(table.rows), ""
    for number, _ in table.filled():
        # With a word per row, the language may stand beside a sentence's first word only, like the sentence's id.
        continues = code and "sentence" in table.columns and is_blank(table.cell(number, "sentence"))
        if not (continues and is_blank(table.cell(number, "language"))):
            code = sys.intern(_plain(table.text(number, "language")))
        codes[number - 1] = code
    return codes


def _plain(code: str) -> str:
    return code.casefold().replace("_", "-")
