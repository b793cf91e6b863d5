"""CoNLL-U treebanks, as a table with a sentence a row."""

import re
from typing import Any

from headprune.config.data import Columns
from headprune.data.labels import NO_LABEL
from headprune.data.table import Row, Table
from headprune.errors import InputError

FIELDS = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
RANGE_OR_EMPTY_NODE = re.compile(r"\d+[-.]\d+")


def looks_like_conllu(lines: list[str]) -> bool:
    first = next((line for line in lines if line.strip() and not line.startswith("#")), "")
    return first.count("\t") == len(FIELDS) - 1 and bool(re.match(r"1(-\d+)?\t", first))


def read_conllu(name: str, lines: list[str], columns: Columns) -> Table:
    # Other names and positions in the config are meant for the study's other files.
    text, label = (
        FIELDS.index(wanted.lower() if wanted and wanted.lower() in FIELDS else usual)
        for wanted, usual in ((columns.text, "form"), (columns.label, "upos"))
    )
    rows: list[Row] = []
    words: list[Any] = []
    tags: list[Any] = []
    for number, line in enumerate(lines, 1):
        line = line.lstrip("\ufeff ").rstrip()
        if not line or line.startswith("#"):
            continue
        cells = line.split("\t")
        if len(cells) != len(FIELDS):
            raise InputError(
                f"{name}, line {number}: CoNLL-U has {len(FIELDS)} fields with tabs between them, but this line has "
                f"{len(cells)}. Correct it, or rename the file to .tsv if it is a plain table."
            )
        if RANGE_OR_EMPTY_NODE.fullmatch(cells[0]):
            continue
        # Ids mark where sentences start, so a lost or a stray blank line does no harm.
        if cells[0] == "1":
            words, tags = [], []
            rows.append(Row(number, [words, tags]))
        elif cells[0] != str(len(words) + 1):
            raise InputError(
                f"{name}, line {number}: the word id is '{cells[0][:20]}' where {len(words) + 1} is due. "
                "Restore the missing lines, or renumber the sentence."
            )
        words.append(cells[text])
        tags.append(NO_LABEL if cells[label] == "_" and FIELDS[label] == "upos" else cells[label])
    return Table(name, rows, header=["words", "tags"])
