"""Questions on paragraphs: SQuAD's nested JSON, or the Hub's rows of `context, question, answers`."""

import json
import re
from typing import Any

from headprune.artifacts.examples import Example, Examples
from headprune.data.table import Row, Table
from headprune.data.vocabulary import name_key
from headprune.errors import InputError

COLUMNS = ["context", "question", "answers"]
_NESTED = re.compile(r'\s*\{.{0,200}?"data"\s*:\s*\[', re.DOTALL)
_PRINTED = re.compile(r"""\s*[\[{]\s*[\]{'"]""")


def looks_like_squad(lines: list[str]) -> bool:
    return bool(_NESTED.match("\n".join(line[:400] for line in lines[:20])))


def squad_table(name: str, lines: list[str]) -> Table:
    table = Table(name, [], header=COLUMNS, unit="question")
    try:
        for article in json.loads("\n".join(lines))["data"]:
            for paragraph in article["paragraphs"]:
                for item in paragraph["qas"]:
                    table.rows.append(
                        Row(len(table.rows) + 1, [paragraph["context"], item["question"], item["answers"]])
                    )
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {error.lineno}: not valid JSON ({error.msg}). Copy the file again.") from error
    except (KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"{name}, question {len(table.rows) + 1}: not in SQuAD's layout ({error!r}). Each paragraph needs a "
            "context and qas, and each of those a question and answers."
        ) from error
    return table


def read_questions(table: Table) -> Examples:
    header = [name_key(name) for name in table.header or []]
    if not set(COLUMNS) <= set(header):
        raise InputError(
            f"{table.name}: holds no questions. Give SQuAD's JSON, or records with context, question and answers, "
            "in data or in lahis.questions."
        )
    items, unanswerable = [], 0
    for row in (row for row in table.rows if row.width):
        context, question, given = (row.cell(header.index(column)) for column in COLUMNS)
        if isinstance(given, str) and _PRINTED.match(given):
            raise InputError(
                f"{table.origin(row)}: the answers are a list or record printed as text. Put one plain answer in each "
                "cell, or save the data as JSON Lines or Parquet."
            )
        answers = [" ".join(table.text(row, answer, "label").split()) for answer in _answers(given)]
        unanswerable += not answers
        if answers:
            texts = table.text(row, context, "text"), table.text(row, question, "text_pair")
            items.append(Example(texts, ("\n".join(dict.fromkeys(answers)),), table.origin(row)))
    notices = [f"{table.name}: skipped {unanswerable} questions that have no answer."] * bool(unanswerable)
    return Examples(items, table.notices + notices)


def _answers(given: Any) -> list[Any]:
    found = given.get("text", [given]) if isinstance(given, dict) else given
    listed = found if isinstance(found, list) else [found]
    return [each.get("text") if isinstance(each, dict) else each for each in listed]
