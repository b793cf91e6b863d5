"""Which column holds what: by the config, by the usual names, and else by order."""

import re
from difflib import get_close_matches

from headprune.config.data import Columns, Format
from headprune.data.conllu import FIELDS
from headprune.data.table import Layout, Table, cell_at, name_key
from headprune.errors import InputError

SAMPLE_ROWS = 2000
ENTITY_TAG = re.compile(r"O|[BIESMLUW]-.+")
CODES = (re.compile(r"[A-Za-z_-]*\d[\w.-]*", re.ASCII), re.compile(r"[A-Za-z]{2}([-_][A-Za-z]{2,4})?"))


def find_columns(table: Table, layout: Layout, configured: Columns) -> None:
    """Sets the columns that are configured or have a usual name."""
    header = table.header or []
    names = [name_key(name) for name in header]
    columns = table.columns = {}
    for key, wanted in configured.model_dump(include=set(layout.names), exclude_none=True).items():
        found = [at for at, name in enumerate(header) if name == wanted]
        found = found or [at for at, name in enumerate(names) if name == name_key(wanted)]
        is_lenient = header == ["text"] or (table.is_declared and layout.skips_settings)
        is_typo = header not in (FIELDS, ["text"]) and get_close_matches(name_key(wanted), names, cutoff=0.85)
        if not found and not is_lenient and wanted.isdecimal():
            found = [int(wanted)] if any(int(wanted) < len(row) for _, row in table.filled(SAMPLE_ROWS)) else []
        elif not found and (is_lenient or not header) and not is_typo:
            table.notices.append(f"{table.name}: has no column '{wanted}', so data.format.columns.{key} was not used.")
            continue
        if len(found) != 1:
            raise unclear(table, f"has {len(found) or 'no'} columns '{wanted}'", key)
        if found[0] in columns.values():
            raise unclear(table, f"column '{wanted}' is configured twice", key)
        columns[key] = found[0]
    for key, tiers in layout.names.items():
        for tier in tiers.split(";"):
            found = [at for at, name in enumerate(names) if name in tier.split() and at not in columns.values()]
            if found[1:] and key not in columns:
                raise unclear(table, f"'{header[found[0]]}' and '{header[found[1]]}' could both be the {key}", key)
            if found:
                columns.setdefault(key, found[0])


def complete_columns(table: Table, layout: Layout, settings: Format) -> None:
    """Adds the texts and label that no name gave: texts first, the label last, unless the contents speak against it."""
    columns, free = table.columns, unread_columns(table)
    missing = [key for key in ("text", "label") if key not in columns]
    if table.header is not None and (table.is_declared or not settings.header):
        if missing == ["text"] and len(free) == 1 and "text_pair" not in columns and is_prose(*free.values()):
            columns["text"] = min(free)
        elif missing:
            raise unclear(table, f"found no {missing[0]} column", missing[0], layout.advice)
        return
    if "label" in missing:
        if len(free) < len(missing):
            raise unclear(table, "found no label column", "label", layout.advice)
        label, last = max(free), free[max(free)]
        rivals = [at for at, values in free.items() if at != label and _is_likelier_label(values, last, layout)]
        if rivals and len(free) == 2 and not columns:
            label = rivals[0]
            table.notices.append(f"{table.name}: the first column was read as the label.")
        elif rivals or (is_prose(last) and len(set(last)) > len(last) * 0.9):
            raise unclear(table, "the last column does not look like labels", "label", layout.advice)
        columns["label"] = label
        del free[label]
    if "text" in missing:
        codes = [at for at, values in free.items() if _holds_codes(values)]
        # CoNLL-2003 has other tags between a word and its entity tag.
        has_entities = layout.holds_words and all(map(ENTITY_TAG.fullmatch, _sample(table, columns["label"])))
        keys = [key for key in ("text", "text_pair") if key in layout.names and key not in columns]
        if has_entities and len(free) > 1 and min(free) not in codes:
            table.notices.append(f"{table.name}: read words from column {min(free)} and tags from {columns['label']}.")
        elif not 1 <= len(free) <= len(keys):
            raise unclear(table, "cannot tell which columns to read", "text")
        elif 0 < len(codes) < len(free):
            raise unclear(table, f"column {codes[0]} holds ids or codes, not text", "text")
        columns.update(zip(keys, free, strict=False))


def unread_columns(table: Table) -> dict[int, list[str]]:
    """The first values of each column that holds something and is not read."""
    count = max(len(row) for _, row in table.filled(SAMPLE_ROWS))
    return {at: values for at in range(count) if at not in table.columns.values() and any(values := _sample(table, at))}


def is_prose(values: list[str]) -> bool:
    # Chinese, Japanese and Thai sentences have no spaces.
    return sum(text.count(" ") >= 2 or (not text.isascii() and len(text) > 8) for text in values) > len(values) / 2


def unclear(table: Table, fault: str, key: str, advice: str = "") -> InputError:
    number, row = next(table.filled())
    seen = "The columns are" if table.header else "It has no header, and starts"
    return InputError(
        f"{table.origin(number)}: {fault}. {seen}: {', '.join(str(cell)[:40] for cell in (table.header or row)[:30])}. "
        f"Check `task`, or set data.format.columns.{key} to a name, or to a position from 0.{advice}"
    )


def _sample(table: Table, column: int) -> list[str]:
    cells = (cell_at(row, column) for _, row in table.filled(SAMPLE_ROWS))
    # A list or record is no prose, however many spaces it is printed with.
    return ["" if cell is None else cell.strip() if isinstance(cell, str) else type(cell).__name__ for cell in cells]


def _holds_codes(values: list[str]) -> bool:
    is_category = len(set(values)) <= min(20, len(values) / 10) and not is_prose(values)
    return is_category or any(all(map(pattern.fullmatch, values)) for pattern in CODES)


def _is_likelier_label(values: list[str], last: list[str], layout: Layout) -> bool:
    for column in (last, values):
        if sum(map(layout.is_usual_label, column)) > len(column) / 2 and len(set(column)) < len(column):
            return column is values
    return len(set(values)) * 2 <= len(set(last)) and not is_prose(values)
