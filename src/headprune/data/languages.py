"""One language's rows from a table that holds several."""

from dataclasses import replace

from headprune.data.columns import Roles
from headprune.data.table import Row, Table, is_blank
from headprune.errors import InputError


class LanguageAbsent(InputError):
    """A table has no row in the language, which is no fault while another file of the source has."""


def keep_language(table: Table, roles: Roles, language: str) -> Table:
    codes: list[str | None] = []
    for row in table.rows:
        value = row.cell(roles["language"])
        # With a word a row, the language may stand beside a sentence's first word only, like the sentence's id.
        continues = "sentence" in roles and is_blank(value) and is_blank(row.cell(roles["sentence"])) and codes
        if continues:
            codes.append(codes[-1])
        else:
            codes.append(_plain(table.text(row, value, "language")) if row.width else None)
    present = {code for code in codes if code}
    wanted = _plain(language)
    regional = [code for code in present if code.startswith(wanted + "-")]
    if wanted not in present and len(regional) == 1:
        wanted = regional[0]
    elif regional and wanted in present:
        table.notices.append(f"{table.name}: rows marked {', '.join(sorted(regional))} were not read as '{language}'.")
    if wanted not in present:
        raise LanguageAbsent(
            f"{table.name}: has no rows in the language '{language}', only in {', '.join(sorted(present)[:40])}. "
            "Use these codes in `languages`, or name another column in data.format.columns.language."
        )
    # Other languages' rows become blank ones, so that they still end a sentence.
    rows = [row if code == wanted else Row(row.number, []) for row, code in zip(table.rows, codes, strict=True)]
    return replace(table, rows=rows)


def _plain(code: str) -> str:
    return code.casefold().replace("_", "-")
