"""The column names and labels in common use, by which a table's layout is recognised."""

import re
from typing import Any

from headprune.config.data import Format, TaskName

# The first text of a pair and its second.
PAIRS = {
    "premise": "hypothesis",
    "sentence1": "sentence2",
    "sentencea": "sentenceb",
    "sent1": "sent2",
    "s1": "s2",
    "text1": "text2",
    "texta": "textb",
    "question1": "question2",
    "1string": "2string",
}
SECOND_TEXTS = {*PAIRS.values(), "hypo", "textpair"}
LANGUAGES = {"language", "lang", "locale", "languagecode", "langcode"}

# For each key of data.format.columns, tiers of names. The first tier with a match counts; two matches are ambiguous.
COLUMN_NAMES: dict[TaskName, dict[str, list[set[str]]]] = {
    "text_classification": {
        "text": [set(PAIRS), {"text", "sentence", "question"}, {"review", "tweet", "utterance", "content", "comment"}],
        "text_pair": [SECOND_TEXTS],
        "label": [
            {"goldlabel"},
            {"label", "labels"},
            {"gold", "class", "category", "sentiment", "target", "intent", "relation", "labeltext"},
        ],
        "language": [LANGUAGES],
    },
    "token_classification": {
        "text": [{"tokens", "token", "words", "word", "form"}, {"text", "sentence"}],
        "label": [
            {
                "upos",
                "upostag",
                "pos",
                "postag",
                "postags",
                "ner",
                "nertag",
                "nertags",
                "tag",
                "tags",
                "label",
                "labels",
            }
        ],
        "language": [LANGUAGES],
        "sentence": [{"sentenceid", "sentid", "sentenceidx", "sentenceno", "sentencenumber"}, {"sentence", "sent"}],
    },
}

TAG = re.compile(r"ADJ|ADP|ADV|AUX|[CS]?CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SYM|VERB|X|O|[BIES]-\w+", re.I)
CLASS = re.compile(r"(not_)?entailment|neutral|contradict(ion|ory)|positive|negative|-?\d{1,2}(\.0)?|-", re.I)


def name_key(name: Any) -> str:
    """`Gold label`, `gold_label` and `goldLabel` are one name."""
    return re.sub(r"[\W_]", "", name.casefold()) if isinstance(name, str) else str(name)


def is_usual_label(cell: Any, task: TaskName) -> bool:
    return bool((TAG if task == "token_classification" else CLASS).fullmatch(str(cell).strip()))


def named_roles(cells: list[Any], task: TaskName, settings: Format) -> set[str]:
    """The keys of data.format.columns for which a row holds a usual or a configured name."""
    found = {name_key(cell) for cell in cells}
    roles = set()
    for role, tiers in COLUMN_NAMES[task].items():
        configured = getattr(settings.columns, role)
        by_name = {name_key(configured)} if configured and not configured.isdecimal() else set()
        if found & by_name.union(*tiers):
            roles.add(role)
    return roles


def is_header(cells: list[Any], task: TaskName, settings: Format) -> bool:
    return {"text", "label"} <= named_roles(cells, task, settings)
