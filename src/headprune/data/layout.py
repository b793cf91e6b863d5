"""What a reader expects of a table: the column names and labels in common use."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from headprune.config.data import Columns

CLASS = re.compile(r"(not_)?entailment|neutral|contradict(ion|ory)|positive|negative|-?\d{1,2}(\.0)?|-", re.I)
TAG = re.compile(r"ADJ|ADP|ADV|AUX|[CS]?CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SYM|VERB|X|O|[BIESM]-\w+", re.I)
LANGUAGES = "language lang locale languagecode langcode"
TEXTS = "text; context; content; sentence; paragraph; document"
FIRST_OF_PAIR = "premise sentence1 sentencea sent1 s1 text1 texta question1 1string"
SECOND_FILE = (
    " If the labels are in a second file, join the two line by line, as with `paste texts.txt labels.txt > data.tsv`."
)


@dataclass(frozen=True)
class Layout:
    names: dict[str, str]
    """The usual names of each column. Those before a semicolon win over those after it; two equals are ambiguous."""
    holds_words: bool = False
    """Rows may be tagged words, as in CoNLL's formats."""
    may_be_plain: bool = False
    """A file may be a text per line, without columns."""
    skips_settings: bool = False
    """In a format that names its columns, a position or an unknown name is taken to be meant for other files."""
    advice: str = ""
    """Ends the refusal of a file that may hold only one of the two columns."""

    def is_usual_label(self, cell: Any) -> bool:
        return bool((TAG if self.holds_words else CLASS).fullmatch(str(cell).strip()))

    def named_keys(self, cells: Iterable[Any], columns: Columns) -> set[str]:
        """The columns of which the cells hold a usual or a configured name."""
        found = {name for name in map(name_key, cells) if name and not name.isdecimal()}
        return {
            key
            for key, names in self.names.items()
            if found.intersection([*re.split("[; ]", names), name_key(getattr(columns, key, None) or "")])
        }

    def is_header(self, cells: Iterable[Any], columns: Columns) -> bool:
        return {"text", "label"} <= self.named_keys(cells, columns)

    def is_named(self, cells: Iterable[Any], columns: Columns) -> bool:
        """Whether any cell is the name of a column, also of one that is not read."""
        known = Layout({**self.names, "other": f"{TEXTS} {FIRST_OF_PAIR} source src"})
        return bool(known.named_keys(cells, columns))


def name_key(name: Any) -> str:
    """`Gold label`, `gold_label` and `goldLabel` are one name."""
    return re.sub(r"[\W_]", "", str(name).casefold())
