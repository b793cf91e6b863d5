"""The one way from a source to its tables, with only the rows of its split and language."""

import re
import sys
from pathlib import Path

from headprune.artifacts.examples import Example, Examples
from headprune.config.data import Source, split_names
from headprune.data.columns import find_columns
from headprune.data.conllu import looks_like_conllu, read_conllu
from headprune.data.contents import decode_lines, read_bytes
from headprune.data.delimited import read_delimited
from headprune.data.header import separate_header
from headprune.data.hub import load_split, name_classes, source_name
from headprune.data.inline_labels import looks_like_fasttext, looks_like_iob, read_fasttext, read_iob
from headprune.data.records import looks_like_json, read_json, read_parquet
from headprune.data.spreadsheet import read_xlsx
from headprune.data.table import Layout, Table, cell_at, is_blank, name_key
from headprune.errors import InputError

_COLUMNS = ("partition", "split", "set", "subset", "dataset", "datasplit", "fold")
_SPLITS = {"train", "training", "dev", "development", "val", "valid", "validation", "eval", "test", "testing"}


def read_tables(source: Source, layout: Layout) -> list[Table]:
    """Each table with only its data rows in the source's language, and with the columns that have a name."""
    tables = []
    given = [source.table] if source.table else [Path(file) for file in source.files]
    parts, features = (given, {}) if given else load_split(source)
    for part in parts:
        table = part if isinstance(part, Table) else _read_file(part, source, layout)
        if not table.is_declared:
            separate_header(table, layout, source.format)
            name_classes(table, features, source.label_map)
        if any(table.rows):
            find_columns(table, layout, source.format.columns)
            keep_split(table, source, layout.holds_words)
            tables.append(table)
        elif not layout.may_be_plain:
            raise InputError(f"{table.name}: has no examples. Check the file, or remove it from data.{source.split}.")
    return keep_language(tables, source.language)


def gathered(items: list[Example], tables: list[Table], source: Source) -> Examples:
    """The examples with their tables' notices. There must be some."""
    if not items:
        raise InputError(f"{source_name(source)}: has no examples. Give others in data.{source.split}.")
    return Examples(items, [notice for table in tables for notice in table.notices])


def _read_file(path: Path, source: Source, layout: Layout) -> Table:
    """Contents decide the format before the extension does, since files are often misnamed."""
    name, data, settings = path.name, read_bytes(path), source.format
    suffix = Path(re.sub(r"\.(gz|bz2|xz|zst)$", "", name.lower())).suffix
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name}: is an xls or a password-protected workbook. Save it as plain xlsx or CSV.")
    if data.startswith(b"PAR1\x15") or suffix == ".parquet":
        return read_parquet(name, data)
    if data.startswith(b"PK\x03\x04"):
        return read_xlsx(name, data, layout, source)
    is_array = bool(re.match(rb'(\xef\xbb\xbf)?\s*\[\s*\{\s*"', data[:200]))
    lines = decode_lines(name, data, settings.encoding, long_lines=suffix == ".json" or is_array)
    if not any(map(str.strip, lines)):
        return Table(name, [])
    if suffix in (".json", ".jsonl", ".ndjson") or is_array or looks_like_json(lines):
        return read_json(name, lines)
    if layout.holds_words and looks_like_conllu(lines, suffix):
        return read_conllu(name, lines)
    if not layout.may_be_plain and suffix != ".csv" and looks_like_fasttext(lines):
        if layout.holds_words:
            raise InputError(f"{name}: fastText's format holds a label for each text. Set task: text_classification.")
        return read_fasttext(name, lines)
    if layout.holds_words and looks_like_iob(lines):
        return read_iob(name, lines)
    if not layout.holds_words and suffix == ".conllu":
        raise InputError(f"{name}: CoNLL-U holds a tag for each word. Set task: token_classification.")
    if layout.may_be_plain and suffix not in (".tsv", ".csv", ".xlsx") and not settings.delimiter:
        return Table(name, [(line,) if line.strip() else () for line in lines], ["text"], is_declared=True)
    return read_delimited(name, lines, layout, settings)


def keep_split(table: Table, source: Source, holds_words: bool) -> None:
    """A table of one split is taken as it is, whatever that is called: the user chose it."""
    wanted = [name.casefold() for name in split_names(source.split, source.hub_split)]
    for column, name in enumerate(table.header or []):
        if name_key(name) not in _COLUMNS or column in table.columns.values():
            continue
        splits = _splits(table, column, holds_words)
        present = set(splits.values())
        if len(present) < 2 or present.isdisjoint([*_SPLITS, *wanted]):
            continue
        chosen = next((split for split in wanted if split in present), None)
        if not chosen:
            raise InputError(
                f"{table.name}: the column '{name}' has no '{wanted[0]}' rows, only {', '.join(sorted(present)[:10])}. "
                f"Name one in data.splits.{source.split}."
            )
        for number in (number for number, split in splits.items() if split != chosen):
            table.rows[number - 1] = ()  # blank, so that it still ends a sentence
        table.notices.append(f"{table.name}: only the rows whose {name} is '{chosen}' were read.")


def _splits(table: Table, column: int, holds_words: bool) -> dict[int, str]:
    """By row. With a word per row, the split may stand beside a sentence's first word only."""
    splits, split = {}, ""
    for number, row in table.filled():
        cell = cell_at(row, column)
        continues = is_blank(cell) and holds_words and bool(table.rows[number - 2])
        split = splits[number] = split if continues else str(cell or "").strip().casefold()
    return splits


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
