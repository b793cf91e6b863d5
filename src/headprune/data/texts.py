"""Texts or pairs of texts, each with a label or with none."""

from headprune.artifacts.examples import Example, Examples
from headprune.config.data import Format, Source
from headprune.data.columns import complete_columns, is_prose, unclear, unread_columns
from headprune.data.gold import check_classes, class_of, keep_gold
from headprune.data.table import (
    FIRST_OF_PAIR,
    LANGUAGES,
    SECOND_FILE,
    TAG,
    TEXTS,
    Layout,
    Table,
    is_blank,
    name_key,
    width,
)
from headprune.data.tables import gathered, read_tables
from headprune.errors import InputError

_NAMES = {
    "text": f"{FIRST_OF_PAIR}; text sentence question; review tweet utterance utt content comment",
    "text_pair": "hypothesis hypo sentence2 sentenceb sent2 s2 text2 textb question2 2string textpair",
    "label": "goldlabel; label labels; gold class category sentiment target intent relation labeltext",
    "language": LANGUAGES,
}
LABELLED = Layout(_NAMES, skips_settings=True, advice=SECOND_FILE)
# As in BoolQ and WikiQA, whose labels cannot be told from the question alone.
_BESIDE_A_QUESTION = ("passage", "context", "paragraph", "answer", "evidence")


def read_labelled_texts(source: Source) -> Examples:
    tables = read_tables(source, LABELLED)
    items: list[Example] = []
    for table in tables:
        keys = text_keys(table, source.format)
        found = [
            Example(tuple(table.text(number, key) for key in keys), (class_of(table, number),), table.origin(number))
            for number in _rows_with_text(table, keys, source.format)
        ]
        tagged_words = sum(" " not in item.texts[0] and bool(TAG.fullmatch(item.labels[0])) for item in found)
        if table.header is None and tagged_words > 0.9 * len(found):
            raise InputError(f"{found[0].origin}: the rows hold words and their tags. Set task: token_classification.")
        if items and len(items[0].texts) != len(keys):
            raise InputError(
                f"{found[0].origin}: single texts and pairs cannot be mixed, as here and at {items[0].origin}. "
                f"Check data.{source.split} and data.format.columns."
            )
        items += found
    examples = keep_gold(gathered(items, tables, source), source)
    check_classes(examples, source)
    return examples


def _rows_with_text(table: Table, keys: list[str], settings: Format) -> list[int]:
    """A pair with neither text is a gap in the data set. Any other empty text may be a slip, so it needs the key."""
    kept: list[int] = []
    skipped: list[int] = []
    for number, _ in table.filled():
        empty = [key for key in keys if is_blank(table.cell(number, key))]
        if len(empty) == 1 and not settings.skip_empty:
            raise InputError(
                f"{table.origin(number)}: the {empty[0]} is empty. Correct the row, name another column in "
                f"data.format.columns.{empty[0]}, or set data.format.skip_empty: true."
            )
        (skipped if empty else kept).append(number)
    if skipped:
        table.notices.append(f"Skipped {len(skipped)} row(s) without text, the first at {table.origin(skipped[0])}.")
    return kept


def text_keys(table: Table, settings: Format) -> list[str]:
    """Completes the table's columns, and gives the keys of its one or two texts."""
    complete_columns(table, LABELLED, settings)
    if "text_pair" in table.columns:
        return ["text", "text_pair"]
    names = dict(enumerate(table.header or []))
    guessed = name_key(names.get(table.columns["text"])) if settings.columns.text is None else ""
    if guessed in FIRST_OF_PAIR.split():
        raise unclear(table, "found the first text of a pair but not the second", "text_pair")
    for column, values in unread_columns(table).items():
        if is_prose(values):
            if guessed == "question" and name_key(names.get(column)) in _BESIDE_A_QUESTION:
                alone = " To read the question alone, name it in data.format.columns.text."
                raise unclear(table, f"'{names[column]}' may be the second text of a pair", "text_pair", alone)
            table.notices.append(
                f"{table.name}: column '{names.get(column, column)}' was not read. If it is the second text of a pair, "
                "set data.format.columns.text_pair."
            )
    return ["text"]


def read_plain_texts(source: Source) -> Examples:
    tables, items = read_tables(source, Layout({"text": TEXTS, "language": LANGUAGES}, may_be_plain=True)), []
    for table in tables:
        if "text" not in table.columns and any(width(row) > 1 for _, row in table.filled()):
            raise InputError(
                f"{table.name}: has several columns, and none is called text. Set data.format.columns.text to a name "
                "or a position from 0. If each line is one text, rename the file to .txt."
            )
        table.columns.setdefault("text", 0)
        numbers = (number for number, _ in table.filled() if not is_blank(table.cell(number, "text")))
        items += [Example((table.text(number, "text"),), (), table.origin(number)) for number in numbers]
    # A paragraph comes once for each of its questions, and a premise once for each hypothesis.
    return gathered(list(dict.fromkeys(items)), tables, source)
