"""CoNLL-U treebanks, as a table with a sentence per row and a list in each cell."""

import re
import sys
from itertools import islice

from headprune.data.labels import NO_LABEL
from headprune.data.table import Row, Table
from headprune.errors import InputError

FIELDS = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
RANGE_OR_EMPTY_NODE = re.compile(r"\d+[-.]\d+")


def looks_like_conllu(lines: list[str], suffix: str) -> bool:
    """Under that extension a damaged file counts too, but not one of fewer columns, which is a plain table."""
    top = list(islice((line for line in lines if line.strip() and not line.startswith("#")), 20)) or [""]
    if suffix == ".conllu":
        return any(len(line.split()) >= len(FIELDS) for line in top)
    return top[0].count("\t") == len(FIELDS) - 1 and bool(re.match(r"1(-\d+)?\t", top[0]))


def drop_ranges(table: Table) -> None:
    """Removes ranges and empty nodes from a plain table whose first column, which is not read, numbers the words."""
    ids = [str(row[0]) for _, row in table.filled(200)]
    if 0 not in table.columns.values() and sum(map(str.isdecimal, ids)) > len(ids) / 2:
        table.rows = [None if row and RANGE_OR_EMPTY_NODE.fullmatch(str(row[0])) else row for row in table.rows]


def read_conllu(name: str, lines: list[str]) -> Table:
    rows: list[Row | None] = [None] * len(lines)
    sentence: Row = ([],)
    for number, line in enumerate(lines, 1):
        cells = line.lstrip("\ufeff ").rstrip().split("\t")
        if cells == [""] or cells[0].startswith("#"):
            continue
        if len(cells) != len(FIELDS):
            raise InputError(
                f"{name}, line {number}: CoNLL-U has {len(FIELDS)} fields with tabs between them, but this line has "
                f"{len(cells)}. Correct it, or rename the file to .tsv if it is a plain table."
            )
        if RANGE_OR_EMPTY_NODE.fullmatch(cells[0]):
            continue
        # Ids mark where sentences start, so a lost or a stray blank line does no harm.
        if cells[0] == "1":
            rows[number - 1] = sentence = tuple([] for _ in FIELDS)
        elif cells[0] != str(due := len(sentence[0]) + 1):
            raise InputError(
                f"{name}, line {number}: the word id is '{cells[0][:20]}' where {due} is due. "
                "Restore the missing lines, or renumber the sentence."
            )
        for field, values, cell in zip(FIELDS, sentence, cells, strict=True):
            values.append(NO_LABEL if cell == "_" and field == "UPOS" else sys.intern(cell))
    return Table(name, rows, FIELDS, is_declared=True)
