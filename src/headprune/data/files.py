"""One file to its examples, whatever its format."""

import re
from pathlib import Path

from headprune.artifacts.examples import Example, Examples
from headprune.config.data import Source, TaskName
from headprune.data import contents
from headprune.data.columns import Roles, declared_roles, find_roles
from headprune.data.conllu import looks_like_conllu, read_conllu
from headprune.data.delimited import read_delimited
from headprune.data.header import separate_header
from headprune.data.languages import keep_language
from headprune.data.records import read_json, read_parquet
from headprune.data.sentences import read_sentences
from headprune.data.spreadsheet import read_xlsx
from headprune.data.table import Table
from headprune.data.vocabulary import TAG
from headprune.errors import InputError


def file_suffix(path: Path) -> str:
    return Path(re.sub(r"\.(gz|bz2|xz)$", "", path.name.lower())).suffix


def declared_table(path: Path, data: bytes, source: Source, task: TaskName) -> Table | list[str]:
    """A file in a format with cells of its own as a table, and any other as lines.

    Contents decide the format before the extension does, since files are often misnamed.
    """
    name, suffix = path.name, file_suffix(path)
    if data.startswith(contents.OLD_EXCEL):
        raise InputError(f"{name}: is an xls or a password-protected workbook. Save it as plain xlsx or CSV.")
    if data.startswith(contents.PARQUET) or suffix == ".parquet":
        return read_parquet(name, data)
    if data.startswith(contents.ZIP):
        return read_xlsx(name, data, task, source.format, source.language)
    lines = contents.decode_lines(name, data, source.format.encoding)
    first = next((line.strip() for line in lines if line.strip()), None)
    if first and (suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\{\s*"[^"]*"\s*:', first)):
        return read_json(name, lines)
    return lines


def read_file(path: Path, source: Source, task: TaskName) -> Examples:
    name, suffix, settings = path.name, file_suffix(path), source.format
    lines = declared_table(path, contents.read_bytes(path), source, task)
    if isinstance(lines, Table):
        return read_table(lines, source, task)
    if not any(line.strip() for line in lines):
        return Examples([])
    if task == "token_classification" and (suffix == ".conllu" or looks_like_conllu(lines)):
        table = read_conllu(name, lines, settings.columns)
        return Examples(read_sentences(table, {"text": 0, "label": 1}) if table.rows else [], table.notices)
    if suffix == ".conllu":
        raise InputError(f"{name}: CoNLL-U holds a tag for each word. Set task: token_classification.")
    return read_table(read_delimited(name, lines, task, settings), source, task)


def read_table(table: Table, source: Source, task: TaskName) -> Examples:
    settings = source.format
    is_declared = table.header is not None
    if not is_declared:
        table = separate_header(table, task, settings)
    if not any(row.width for row in table.rows):
        return Examples([])
    if is_declared:
        roles = declared_roles(table, task, settings.columns)
    else:
        roles = find_roles(table, task, settings.columns, may_use_order=bool(settings.header))
    if "language" in roles:
        table = keep_language(table, roles, source.language)
    items = read_sentences(table, roles) if task == "token_classification" else _read_texts(table, roles)
    return Examples(items, table.notices)


def _read_texts(table: Table, roles: Roles) -> list[Example]:
    text_roles = [role for role in ("text", "text_pair") if role in roles]
    items = [
        Example(
            tuple(table.text(row, row.cell(roles[role]), role) for role in text_roles),
            (table.text(row, row.cell(roles["label"]), "label"),),
            table.origin(row),
        )
        for row in table.rows
        if row.width
    ]
    tagged_words = sum(" " not in item.texts[0] and bool(TAG.fullmatch(item.labels[0])) for item in items)
    if table.header is None and tagged_words > 0.9 * len(items):
        raise InputError(f"{items[0].origin}: the rows hold words and their tags. Set task: token_classification.")
    return items
