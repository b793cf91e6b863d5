"""Entities given by character offsets, as doccano exports them, turned into words with BIO tags."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import regex

from headprune.artifacts.examples import Example
from headprune.data.table import Table
from headprune.errors import InputError

# Unicode's word boundaries: punctuation stands alone, and so does each Chinese character.
_BOUNDARY = regex.compile(r"\b", regex.WORD | regex.V1)


def word_offsets(text: str, edges: Iterable[int] = ()) -> list[tuple[int, int]]:
    """Where each of the text's words starts and ends. No word runs across one of the further `edges`."""
    edges = {0, len(text), *edges, *(found.start() for found in _BOUNDARY.finditer(text))}
    return [(start, end) for start, end in pairwise(sorted(edges)) if text[start:end].replace("\ufeff", "").strip()]


def is_span_list(cell: Any) -> bool:
    """Whether the cell is a list of lists or records, also one that was printed as text."""
    if isinstance(cell, str):
        return bool(re.match(r"""\s*\[\s*([\[(]\s*\d+\s*,|\{\s*['"])""", cell))
    return isinstance(cell, list) and bool(cell) and isinstance(cell[0], (list, dict))


def from_spans(table: Table, number: int, given: list[Any]) -> Example:
    """The row's text as words, tagged by the `given` spans."""
    origin = table.origin(number)
    table.text(number, "text")  # refuses what is no text
    text = str(table.cell(number, "text"))  # offsets count in the text as it was saved, before trimming and NFC
    spans = sorted({_span(table, number, span, text) for span in given})
    for one, other in pairwise(spans):
        if other[0] < one[1]:
            raise InputError(f"{origin}: the spans {one} and {other} overlap, but a word takes one tag. Remove one.")
    if not unicodedata.is_normalized("NFC", text) and any(regex.match(r"\p{M}", text[end:]) for _, end, _ in spans):
        raise InputError(f"{origin}: a span ends between a letter and its accent. Use the text as it was annotated.")
    words: list[str] = []
    tags: list[str] = []
    previous = None
    for start, end in word_offsets(text, [edge for span in spans for edge in span[:2]]):
        span = next((span for span in spans if span[0] <= start < span[1]), None)
        words.append(table.clean(number, "text", text[start:end]))
        tags.append(f"{'I' if span == previous else 'B'}-{span[2]}" if span else "O")
        previous = span
    return Example(tuple(words), tuple(tags), origin)


def _span(table: Table, number: int, given: Any, text: str) -> tuple[int, int, str]:
    match given:
        case (
            [int(start), int(end), label]
            | {"start_offset": int(start), "end_offset": int(end), "label": label}
            | {"start": int(start), "end": int(end), "label": label}
        ) if 0 <= start < end <= len(text) and text[start:end].strip():
            return start, end, table.clean(number, "label", label)
    raise InputError(
        f"{table.origin(number)}: {str(given)[:80]} marks no words among the text's {len(text)} characters. "
        "Give [start, end, label], with characters counted from 0 and the end left out."
    )
