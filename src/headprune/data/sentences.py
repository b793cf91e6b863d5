"""Tagged sentences from a table with a sentence a row, or a word a row."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from headprune.artifacts.examples import Example
from headprune.data.columns import Roles
from headprune.data.table import Row, Table, is_blank
from headprune.errors import InputError

MAX_UNBROKEN_WORDS = 200
FULL_STOPS = {".", "!", "?", "。", "।", "۔"}


def read_sentences(table: Table, roles: Roles) -> list[Example]:
    filled = [row for row in table.rows if row.width]
    tags = [row.cell(roles["label"]) for row in filled]
    listed = sum(isinstance(tag, list) or (isinstance(tag, str) and _is_written_list(tag.strip())) for tag in tags)
    if listed > len(tags) / 2:
        sentences = [sentence for row in filled if (sentence := _from_lists(table, row, roles)).texts]
    else:
        sentences = [_from_rows(table, rows, roles) for rows in _group_rows(table, roles)]
        if "sentence" not in roles:
            _check_breaks(sentences)
    return _without_withheld(table, sentences)


def _is_written_list(text: str) -> bool:
    return " " in text or (text.startswith("[") and text.endswith("]"))


def _from_lists(table: Table, row: Row, roles: Roles) -> Example:
    words, tags = (_as_list(table, row, roles[role], role) for role in ("text", "label"))
    if len(words) != len(tags):
        raise InputError(
            f"{table.origin(row)}: has {len(words)} words but {len(tags)} tags. Correct the row, or check `task` "
            "and data.format.columns."
        )
    if table.header and "upos" in table.header and "head" in table.header:
        # Copies of Universal Dependencies may list multiword tokens and empty nodes, which alone have no head.
        heads = row.cell(table.header.index("head"))
        is_word = [head not in (None, "None", "_") for head in heads] if isinstance(heads, list) else []
        if len(is_word) == len(words) and any(is_word):
            words, tags = ([item for item, keep in zip(items, is_word, strict=True) if keep] for items in (words, tags))
    return Example(
        tuple(_word(table, row, word) for word in words),
        tuple(table.text(row, tag, "label") for tag in tags),
        table.origin(row),
    )


def _as_list(table: Table, row: Row, column: int, role: str) -> list[Any]:
    value = row.cell(column)
    if isinstance(value, list):
        return value
    text = table.text(row, value, role)
    if not (text.startswith("[") and text.endswith("]")):
        return text.split()
    with suppress(ValueError, RecursionError):
        return list(json.loads(text))
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        items = ast.literal_eval(text)
        # NumPy prints ['a' 'b'], which Python would read as ['ab'].
        if isinstance(items, list) and repr(items).replace(" ", "") == text.replace(" ", ""):
            return items
    if not text.startswith(("['", '["')):
        return text.split()
    raise InputError(f"{table.origin(row)}: cannot read the list {text[:60]}. Save the data as JSON Lines or Parquet.")


def _word(table: Table, row: Row, value: Any) -> str:
    # Some tokenizers make a word of white space, and it has a tag like any other.
    return value if isinstance(value, str) and value.isspace() else table.text(row, value, "text")


def _group_rows(table: Table, roles: Roles) -> Iterator[list[Row]]:
    rows: list[Row] = []
    current = None
    for row in table.rows:
        if not row.width:
            if rows and "sentence" not in roles:
                yield rows
                rows = []
            continue
        # An id may be given on a sentence's first word only.
        if "sentence" in roles and not is_blank(sentence := row.cell(roles["sentence"])):
            if rows and sentence != current:
                yield rows
                rows = []
            current = sentence
        rows.append(row)
    if rows:
        yield rows


def _from_rows(table: Table, rows: list[Row], roles: Roles) -> Example:
    words = tuple(_word(table, row, row.cell(roles["text"])) for row in rows)
    tags = tuple(table.text(row, row.cell(roles["label"]), "label") for row in rows)
    for row, word, tag in zip(rows, words, tags, strict=True):
        if " " in tag or "\n" in word:
            raise InputError(
                f"{table.origin(row)}: expected one word and one tag, but found {word[:40]!r} and {tag[:40]!r}. "
                "Correct the row, or check data.format.quoting and data.format.columns."
            )
    return Example(words, tags, table.origin(rows[0]))


def _check_breaks(sentences: list[Example]) -> None:
    words = sentences[0].texts
    if len(sentences) == 1 and (len(words) > MAX_UNBROKEN_WORDS or FULL_STOPS & set(words[:-2])):
        fault = f"all {len(words)} rows run together as one sentence"
    elif len(sentences) > 4 and all(len(sentence.texts) == 1 for sentence in sentences):
        fault = "every word stands alone as a sentence"
    elif sum(word.count(" ") >= 2 for word in words) > len(words) / 2:
        fault = "the rows hold whole texts, not words"
    else:
        return
    raise InputError(
        f"{sentences[0].origin}: {fault}. Put blank rows between sentences only, or name the column of sentence ids "
        "in data.format.columns.sentence. For a label per text, set task: text_classification."
    )


def _without_withheld(table: Table, sentences: list[Example]) -> list[Example]:
    """Treebanks that may not pass on their text ship every word as `_`."""
    kept = [sentence for sentence in sentences if len(sentence.texts) == 1 or set(sentence.texts) != {"_"}]
    if len(kept) < len(sentences):
        first = next(item for item in sentences if len(item.texts) > 1 and set(item.texts) == {"_"})
        if all(set(sentence.texts) == {"_"} for sentence in kept):
            raise InputError(
                f"{first.origin}: every word is '_', because this treebank ships without its text. Restore the words "
                "as its README says, or use another treebank."
            )
        table.notices.append(
            f"Skipped {len(sentences) - len(kept)} sentence(s) whose words are all '_', the first at {first.origin}."
        )
    return kept
