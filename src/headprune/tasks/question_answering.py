"""Question answering by generation, from paragraphs with accepted answers. The loss is on the answer alone."""

import re
import zlib
from typing import Any

from headprune.artifacts.examples import Example, Examples
from headprune.config.blocks import Encoding
from headprune.config.data import Source
from headprune.data.table import LANGUAGES, Layout
from headprune.data.tables import gathered, read_tables
from headprune.errors import InputError
from headprune.tasks.prompts import filled, prompt_tokens, uses_chat
from headprune.tasks.task import Encoded, Task

# These are not keys of data.format.columns, which may be meant for the study's plain text.
_NAMES = {"context": "context", "question": "question", "answers": "answers"}
DEFAULT_PROMPT = "{context}\nQuestion: {question}\nAnswer:"
ANSWER_TOKENS = 10
# A cut context can give a few more tokens than it was cut to.
_SLACK = 8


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


def encode(examples: list[Example], tokenizer: Any, max_length: int, encoding: Encoding) -> list[Encoded]:
    """The prompt, then the first accepted answer, whose tokens are the targets."""
    template = encoding.prompt or DEFAULT_PROMPT
    gap = "" if uses_chat(tokenizer, encoding) or template[-1].isspace() else " "
    encoded = []
    for example in examples:
        (context, question), answers = example.texts, example.labels[0].split("\n")
        targets = tokenizer(gap + answers[0], add_special_tokens=False)["input_ids"]
        frame = prompt_tokens(tokenizer, filled(template, context="", question=question), encoding)
        room = max_length - len(frame) - max(len(targets), encoding.max_new_tokens or ANSWER_TOKENS) - _SLACK
        if room < len(targets):
            raise InputError(
                f"{example.origin}: the prompt, question and answer leave no room for the context in {max_length} "
                "tokens. Raise max_length, or shorten the prompt."
            )
        shown = window(tokenizer, context, answers[0], min(room, encoding.context_length or room))
        prompt = prompt_tokens(tokenizer, filled(template, context=shown, question=question), encoding)
        tokens = prompt + targets[:-1]
        positions = list(range(len(prompt) - 1, len(tokens)))
        encoded.append(Encoded(tokens, [0] * len(tokens), positions, answers, int(shown != context), targets=targets))
    return encoded


def window(tokenizer: Any, context: str, answer: str, size: int) -> str:
    """About `size` tokens of the context that hold the answer, at a place that gives the answer away to no model."""
    if not tokenizer.is_fast:
        if len(tokenizer.tokenize(context)) <= size:
            return context
        raise InputError(
            "Only a fast tokenizer can cut a context. Raise max_length, or unset generation.context_length."
        )
    spans = tokenizer(context, add_special_tokens=False, return_offsets_mapping=True, verbose=False)["offset_mapping"]
    if len(spans) <= size:
        return context
    at = max(context.find(answer), 0)
    inside = [place for place, (start, stop) in enumerate(spans) if start < at + len(answer) and stop > at] or [0]
    size = max(size, len(inside))
    lowest, highest = max(inside[-1] + 1 - size, 0), min(inside[0], len(spans) - size)
    first = lowest + zlib.crc32(f"{context}{answer}".encode()) % (highest - lowest + 1)
    return context[spans[first][0] : spans[first + size - 1][1]].strip()


QUESTION_ANSWERING = Task(
    name="question_answering",
    kind="decoder",
    auto_class="AutoModelForCausalLM",
    metrics=("answer_match",),
    keys=("compute.device_map",),
    read=read_questions,
    encode=encode,
    fits=lambda texts, labels: (texts, labels) == (2, 1),
    shape="a context and a question with one answer",
    prompt_fields=("{context}", "{question}"),
    answer_tokens=lambda _: ANSWER_TOKENS,
)
