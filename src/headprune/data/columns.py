"""Which column holds the text, the label, the language and the sentence id."""

import re
from difflib import get_close_matches

from headprune.config.data import Columns, TaskName
from headprune.data.table import Row, Table, is_blank
from headprune.data.vocabulary import COLUMN_NAMES, PAIRS, is_usual_label, name_key
from headprune.errors import InputError

# The position of each column that is read, by its key in data.format.columns.
Roles = dict[str, int]

SAMPLE_ROWS = 2000
IDENTIFIER = re.compile(r"[A-Za-z_-]*\d[\w.-]*", re.ASCII)
ENTITY_TAG = re.compile(r"O|[BIES]-.+")
LANGUAGE_CODE = re.compile(r"[A-Za-z]{2}([-_][A-Za-z]{2,4})?")


def declared_roles(table: Table, task: TaskName, columns: Columns) -> Roles:
    """For formats with their own column names. Settings that do not fit are meant for the study's other files."""
    header = table.header or []
    fitting = {}
    for role, wanted in columns.model_dump(exclude_none=True).items():
        # A near miss is a typing error, and is left in to be refused.
        if wanted in header or get_close_matches(name_key(wanted), map(name_key, header), cutoff=0.85):
            fitting[role] = wanted
        else:
            table.notices.append(f"{table.name}: has no column '{wanted}', so data.format.columns.{role} was not used.")
    return find_roles(table, task, Columns(**fitting), may_use_order=False)


def find_roles(table: Table, task: TaskName, columns: Columns, may_use_order: bool) -> Roles:
    """`may_use_order` lets the order of the columns settle what their names leave open."""
    sample = [row for row in table.rows[:SAMPLE_ROWS] if row.width] or [row for row in table.rows if row.width]
    width = max(len(table.header or []), *(len(row.cells) for row in sample))
    roles = _configured(table, task, columns, width)
    if table.header is not None:
        _add_by_name(table, task, roles)
    filled = [column for column in range(width) if any(not is_blank(row.cell(column)) for row in sample)]
    free = [column for column in filled if column not in roles.values()]
    missing = [role for role in ("text", "label") if role not in roles]
    if missing and (table.header is None or may_use_order):
        _add_by_order(table, task, roles, free, sample)
    elif missing == ["text"] and len(free) == 1 and "text_pair" not in roles and _is_prose(sample, free[0]):
        roles["text"] = free[0]
    elif missing:
        raise _unclear(table, f"found no {missing[0]} column", missing[0])
    if task == "text_classification" and "text_pair" not in roles:
        if table.header and name_key(table.header[roles["text"]]) in PAIRS and columns.text is None:
            raise _unclear(table, "found the first text of a pair but not the second", "text_pair")
        for column in free:
            if column not in roles.values() and _is_prose(sample, column):
                name = table.header[column] if table.header else column
                table.notices.append(
                    f"{table.name}: column '{name}' was not read. If it is the second text of a pair, "
                    "set data.format.columns.text_pair."
                )
    return roles


def _configured(table: Table, task: TaskName, columns: Columns, width: int) -> Roles:
    roles: Roles = {}
    header = table.header or []
    for role in COLUMN_NAMES[task]:
        if (wanted := getattr(columns, role)) is None:
            continue
        found = [column for column, name in enumerate(header) if name == wanted]
        found = found or [column for column, name in enumerate(header) if name_key(name) == name_key(wanted)]
        if not found and wanted.isdecimal() and int(wanted) < width:
            found = [int(wanted)]
        if not found and table.header is None and not wanted.isdecimal():
            table.notices.append(f"{table.name}: has no header, so data.format.columns.{role} was not used.")
        elif len(found) != 1:
            raise _unclear(table, f"has {len(found) or 'no'} columns '{wanted}'", role)
        elif found[0] in roles.values():
            raise _unclear(table, f"column '{wanted}' is configured twice", role)
        else:
            roles[role] = found[0]
    return roles


def _add_by_name(table: Table, task: TaskName, roles: Roles) -> None:
    header = table.header or []
    for role, tiers in COLUMN_NAMES[task].items():
        for names in tiers if role not in roles else []:
            found = [at for at, name in enumerate(header) if name_key(name) in names and at not in roles.values()]
            if len(found) > 1:
                raise _unclear(table, f"'{header[found[0]]}' and '{header[found[1]]}' could both be the {role}", role)
            if found:
                roles[role] = found[0]
                break


def _add_by_order(table: Table, task: TaskName, roles: Roles, free: list[int], sample: list[Row]) -> None:
    """Texts come first and the label last. Contents that speak against that order are refused."""
    is_tagging = task == "token_classification"
    if "label" not in roles:
        if len(free) < (1 if "text" in roles else 2):
            raise _unclear(table, "found no label column", "label")
        label = free[-1]
        rivals = [column for column in free[:-1] if _is_likelier_label(sample, column, label, task)]
        if rivals and len(free) == 2 and not roles:
            label = rivals[0]
            table.notices.append(f"{table.name}: the first column was read as the label.")
        elif rivals or (_is_prose(sample, label) and len(set(_values(sample, label))) > len(sample) * 0.9):
            raise _unclear(table, "the last column does not look like labels", "label")
        roles["label"] = label
        free = [column for column in free if column != label]
    if "text" in roles:
        return
    # CoNLL-2003 has other tags between a word and its entity tag.
    has_entities = is_tagging and all(map(ENTITY_TAG.fullmatch, _values(sample, roles["label"])))
    if has_entities and len(free) > 1 and not _holds_codes(sample, free[0]):
        free = free[:1]
        table.notices.append(f"{table.name}: read the words from column {free[0]} and the tags from {roles['label']}.")
    wanted = ["text"] if is_tagging or "text_pair" in roles else ["text", "text_pair"]
    if not 1 <= len(free) <= len(wanted):
        raise _unclear(table, "cannot tell which columns to read", "text")
    codes = [column for column in free if _holds_codes(sample, column)]
    if 0 < len(codes) < len(free):
        raise _unclear(table, f"column {codes[0]} holds ids or codes, not text", "text")
    roles.update(zip(wanted, free, strict=False))


def _holds_codes(sample: list[Row], column: int) -> bool:
    values = _values(sample, column)
    is_category = len(set(values)) <= min(20, len(values) / 10) and not _is_prose(sample, column)
    return is_category or any(all(map(pattern.fullmatch, values)) for pattern in (IDENTIFIER, LANGUAGE_CODE))


def _values(sample: list[Row], column: int) -> list[str]:
    return [str(row.cell(column) or "").strip() for row in sample]


def _is_prose(sample: list[Row], column: int) -> bool:
    # Chinese, Japanese and Thai sentences have no spaces, but take many bytes.
    texts = [row.cell(column) for row in sample if isinstance(row.cell(column), str)]
    return sum(text.count(" ") >= 2 or (not text.isascii() and len(text) > 8) for text in texts) > len(sample) / 2


def _is_likelier_label(sample: list[Row], column: int, last: int, task: TaskName) -> bool:
    ours, theirs = _values(sample, column), _values(sample, last)
    if sum(is_usual_label(value, task) for value in theirs) > len(sample) / 2 and len(set(theirs)) < len(sample):
        return False
    if sum(is_usual_label(value, task) for value in ours) > len(sample) / 2 and len(set(ours)) < len(sample):
        return True
    return len(set(ours)) * 2 <= len(set(theirs)) and not _is_prose(sample, column)


def _unclear(table: Table, fault: str, role: str) -> InputError:
    first = next(row for row in table.rows if row.width)
    if table.header is not None:
        seen = f"The columns are: {', '.join(name[:40] for name in table.header[:30])}"
    else:
        seen = f"It has no header, and starts: {' | '.join(str(cell)[:30] for cell in first.cells[:8])}"
    return InputError(
        f"{table.origin(first)}: {fault}. {seen}. Check `task`, or set data.format.columns.{role} to a name, "
        "or to a position from 0."
    )
