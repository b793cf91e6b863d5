"""Questions on paragraphs, each with its accepted answers."""

import re
from typing import Any

from headprune.artifacts.examples import Example, Examples
from headprune.config.data import Source
from headprune.data.layout import LANGUAGES, Layout
from headprune.data.tables import gathered, read_tables
from headprune.errors import InputError

# These are not keys of data.format.columns, which may be meant for the study's plain text.
_NAMES = {"context": "context", "question": "question", "answers": "answers"}


def read_questions(source: Source) -> Examples:
    tables, items = read_tables(source, Layout(_NAMES | {"language": LANGUAGES}, may_be_plain=True)), []
    for table in tables:
        if not _NAMES.keys() <= table.columns.keys():
            raise InputError(
                f"{table.name}: holds no questions. Give SQuAD's JSON, or records with context, question and answers, "
                "in data or in lahis.questions."
            )
        unanswerable = 0
        for number, _ in table.filled():
            context, question, given = (table.cell(number, key) for key in _NAMES)
            if isinstance(given, str) and re.match(r"""\s*[\[{]\s*[\]{'"]""", given):
                raise InputError(
                    f"{table.origin(number)}: the answers are a list or record printed as text. Put one plain answer "
                    "in each cell, or save the data as JSON Lines or Parquet."
                )
            if answers := [" ".join(table.clean(number, "label", answer).split()) for answer in _answers(given)]:
                texts = table.clean(number, "text", context), table.clean(number, "text_pair", question)
                items.append(Example(texts, ("\n".join(dict.fromkeys(answers)),), table.origin(number)))
            else:
                unanswerable += 1
        if unanswerable:
            table.notices.append(f"{table.name}: skipped {unanswerable} questions that have no answer.")
    return gathered(items, tables, source)


def _answers(given: Any) -> list[Any]:
    found = given.get("text", [given]) if isinstance(given, dict) else given
    listed = found if isinstance(found, list) else [found]
    return [each.get("text") if isinstance(each, dict) else each for each in listed]
