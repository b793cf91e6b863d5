"""Formats with an example per line and its labels among the words: fastText's, and spaCy's IOB."""

import re
import sys
from collections import Counter
from itertools import islice

from headprune.data.table import Row, Table
from headprune.errors import InputError

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__([^\s,;]+)(?!\S)")
_TAGGED_WORD = re.compile(r".+\|[^|]+")
_IOB_COMMENTS = ("# ", "-DOCSTART-")


def looks_like_fasttext(lines: list[str]) -> bool:
    """Not if the rest of the line has columns."""
    text, labels = _FASTTEXT_LABEL.subn("", next(filter(str.strip, lines)))
    return labels > 0 and "\t" not in text.strip()


def read_fasttext(name: str, lines: list[str]) -> Table:
    """From lines such as `__label__rain it pours`, a table of texts and lists of labels."""
    rows: list[Row | None] = []
    for number, line in enumerate(lines, 1):
        labels = _FASTTEXT_LABEL.findall(line.lstrip("\ufeff"))
        if line.strip() and not labels:
            raise InputError(f"{name}, line {number}: has no label. Start it with __label__NAME and a space.")
        rows.append((_FASTTEXT_LABEL.sub("", line.lstrip("\ufeff")), labels) if labels else ())
    return Table(name, rows, ["text", "label"], is_declared=True)


def looks_like_iob(lines: list[str]) -> bool:
    """Not if each line has just one word, which is a table with `|` between its columns."""
    top = [line.split() for line in islice(filter(_is_sentence, lines), 200)]
    tagged = [sum(bool(_TAGGED_WORD.fullmatch(word)) for word in words) for words in top]
    return max(tagged, default=0) > 1 and sum(tagged) > 0.8 * sum(map(len, top))


def read_iob(name: str, lines: list[str]) -> Table:
    """From lines of `word|tag` or `word|pos|tag`, a table of lists of words and of their last tags."""
    top = islice(filter(_is_sentence, lines), 200)
    # A word may hold a bar too.
    [(bars, _)] = Counter(word.count("|") for line in top for word in line.split()).most_common(1)
    rows: list[Row | None] = [None] * len(lines)
    for number, line in enumerate(lines, 1):
        words = [word.rsplit("|", bars) for word in line.split()] if _is_sentence(line) else []
        if damaged := next((parts for parts in words if len(parts) <= bars or not all(parts)), None):
            raise InputError(
                f"{name}, line {number}: '{'|'.join(damaged)[:40]}' is not a word with {bars} tag(s), as in word|tag. "
                "Correct the line."
            )
        if words:
            rows[number - 1] = tuple([sys.intern(parts[place]) for parts in words] for place in (0, -1))
    return Table(name, rows, ["tokens", "tags"], is_declared=True)


def _is_sentence(line: str) -> bool:
    return bool(line.strip()) and not line.startswith(_IOB_COMMENTS)
