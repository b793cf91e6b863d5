"""Tagged sentences, from tables with a sentence per row or a word per row."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from headprune.artifacts.examples import Example, Examples
from headprune.config.data import Source
from headprune.data.columns import ENTITY_TAG, complete_columns
from headprune.data.conllu import FIELDS, drop_ranges
from headprune.data.gold import keep_gold
from headprune.data.spans import from_spans, is_span_list
from headprune.data.table import LANGUAGES, SECOND_FILE, Layout, Table, cell_at, is_blank
from headprune.data.tables import gathered, read_tables
from headprune.errors import InputError

MAX_UNBROKEN_WORDS = 200
FULL_STOPS = {".", "!", "?", "。", "।", "۔"}
_NAMES = {
    "text": "tokens token words word form; text sentence",
    "label": "upos upostag pos postag postags ner nertag nertags tag tags label labels; entities spans",
    "language": LANGUAGES,
    "sentence": "sentenceid sentid sentenceidx sentenceno sentencenumber; sentence sent",
}
TAGGED = Layout(_NAMES, holds_words=True, skips_settings=True, advice=SECOND_FILE)


def read_tagged(source: Source) -> Examples:
    tables, items = read_tables(source, TAGGED), []
    for table in tables:
        complete_columns(table, TAGGED, source.format)
        is_list = [_is_list(table.cell(number, "label")) for number, _ in table.filled()]
        if any(is_span_list(table.cell(number, "label")) for number, _ in table.filled()):
            sentences = [from_spans(table, number, as_list(table, number, "label")) for number, _ in table.filled()]
        elif sum(is_list) > len(is_list) / 2:
            sentences = [sentence for number, _ in table.filled() if (sentence := _from_lists(table, number)).texts]
        else:
            drop_ranges(table)
            sentences = [_from_rows(table, numbers) for numbers in group_rows(table)]
            if "sentence" not in table.columns:
                _check_breaks(sentences)
            _check_glued_tags(table, source)
        items += _without_language_prefix(table, _without_withheld(table, sentences))
    # In CoNLL-U, the mark for a missing tag cannot be a tag.
    return keep_gold(gathered(items, tables, source), source, any(table.header != FIELDS for table in tables))


def _is_list(value: Any) -> bool:
    text = value.strip() if isinstance(value, str) else ""
    return isinstance(value, list) or " " in text or (text[:1], text[-1:]) == ("[", "]")


def _from_lists(table: Table, number: int) -> Example:
    words, tags = as_list(table, number, "text"), as_list(table, number, "label")
    if len(words) != len(tags):
        raise InputError(
            f"{table.origin(number)}: has {len(words)} words but {len(tags)} tags. Correct the row, or check `task` "
            "and data.format.columns."
        )
    if table.header and "upos" in table.header and "head" in table.header:
        # Copies of Universal Dependencies may list multiword tokens and empty nodes, which alone have no head.
        heads = cell_at(table.rows[number - 1] or (), table.header.index("head"))
        places = [at for at, head in enumerate(heads) if str(head) not in ("None", "_")] if type(heads) is list else []
        if places and len(heads) == len(words):
            words, tags = [words[at] for at in places], [tags[at] for at in places]
    labels = tuple(table.clean(number, "label", tag) for tag in tags)
    return Example(tuple(_word(table, number, word) for word in words), labels, table.origin(number))


def as_list(table: Table, number: int, key: str) -> list[Any]:
    """A cell's items: it holds a list, a printed list, or text with spaces between them."""
    if isinstance(value := table.cell(number, key), list):
        return value
    text = table.text(number, key)
    if text.startswith("[") and text.endswith("]"):
        with suppress(ValueError, RecursionError):
            return list(json.loads(text))
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            # NumPy prints ['a' 'b'], which Python would read as ['ab'].
            if repr(items := list(ast.literal_eval(text))).replace(" ", "") == text.replace(" ", ""):
                return items
        if text[1] in "'\"":
            raise InputError(f"{table.origin(number)}: cannot read the list {text[:60]}. Save the data as JSON Lines.")
    return text.split()


def _word(table: Table, number: int, value: Any) -> str:
    # Some tokenizers make a word of white space, and it has a tag like any other.
    return value if isinstance(value, str) and value.isspace() else table.clean(number, "text", value)


def group_rows(table: Table) -> Iterator[list[int]]:
    """The row numbers of each sentence, in a table with a word per row."""
    numbers: list[int] = []
    current = None
    for number, row in enumerate(table.rows, 1):
        is_break = row == () and "sentence" not in table.columns
        # An id may be given on a sentence's first word only.
        if "sentence" in table.columns and not is_blank(sentence := table.cell(number, "sentence")):
            is_break, current = sentence != current, sentence
        if is_break and numbers:
            yield numbers
            numbers = []
        if row:
            numbers.append(number)
    if numbers:
        yield numbers


def _from_rows(table: Table, numbers: list[int]) -> Example:
    words = tuple(_word(table, number, table.cell(number, "text")) for number in numbers)
    tags = tuple(table.text(number, "label") for number in numbers)
    for number, word, tag in zip(numbers, words, tags, strict=True):
        if " " in tag or "\n" in word:
            raise InputError(
                f"{table.origin(number)}: expected one word and one tag, but found {word[:40]!r} and {tag[:40]!r}. "
                "Correct the row, or check data.format.quoting and data.format.columns."
            )
    return Example(words, tags, table.origin(numbers[0]))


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


def _check_glued_tags(table: Table, source: Source) -> None:
    """A lost delimiter joins a word to its tag, which would then be learnt as a class of its own."""
    counts = Counter(table.text(number, "label") for number, _ in table.filled())
    rare = {tag for tag, count in counts.items() if count == 1 and tag not in source.label_map}
    glued = {tag for tag in rare if not ENTITY_TAG.fullmatch(tag) and _ends_in_a_tag(tag, counts)}
    for number in (number for number, _ in table.filled() if glued and table.text(number, "label") in glued):
        tag = table.text(number, "label")
        raise InputError(
            f"{table.origin(number)}: the tag '{tag}' looks like a word that has run into its tag. Correct the row or, "
            "if it is a tag, map it to itself in data.label_map."
        )


def _ends_in_a_tag(tag: str, known: Counter[str]) -> bool:
    """Tags may end in each other, as CCONJ and CONJ do, but not after a small letter or an apostrophe."""
    found = re.fullmatch(r".*[^\sA-Z_+|:.-]([A-Z][A-Z-].*|O)", tag)
    return bool(found and found[1] in known)


def _without_language_prefix(table: Table, sentences: list[Example]) -> list[Example]:
    """WikiANN's original files write every word as in `en:The`."""
    found = re.match(r"[a-z][a-z-]+:", sentences[0].texts[0]) if sentences else None
    if not found or not all(word.startswith(found[0]) for item in sentences for word in item.texts):
        return sentences
    table.notices.append(f"{table.name}: every word starts with '{found[0]}', which was removed.")
    return [replace(item, texts=tuple(word.removeprefix(found[0]) for word in item.texts)) for item in sentences]


def _without_withheld(table: Table, sentences: list[Example]) -> list[Example]:
    """Treebanks that may not pass on their text ship every word as `_`."""
    withheld = [item.origin for item in sentences if len(item.texts) > 1 and set(item.texts) == {"_"}]
    if withheld and all(set(item.texts) == {"_"} for item in sentences):
        raise InputError(
            f"{withheld[0]}: every word is '_', because this treebank ships without its text. Restore the words "
            "as its README says, or use another treebank."
        )
    if withheld:
        table.notices.append(f"Skipped {len(withheld)} sentence(s) whose words are all '_', first at {withheld[0]}.")
    return [item for item in sentences if len(item.texts) == 1 or set(item.texts) != {"_"}]
