"""Question answering by generation. The loss is on the answer alone."""

import zlib
from typing import Any

from headprune.artifacts.examples import Example
from headprune.config.options import Encoding
from headprune.data.questions import read_questions
from headprune.errors import InputError
from headprune.tasks.encoded import Encoded
from headprune.tasks.prompts import filled, prompt_tokens, uses_chat
from headprune.tasks.task import Task

DEFAULT_PROMPT = "{context}\nQuestion: {question}\nAnswer:"
ANSWER_TOKENS = 10
# A cut context can give a few more tokens than it was cut to.
_SLACK = 8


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
        slots = list(range(len(prompt) - 1, len(tokens)))
        encoded.append(Encoded(tokens, [0] * len(tokens), slots, answers, int(shown != context), targets=targets))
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
