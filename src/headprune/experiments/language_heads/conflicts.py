"""Questions on two contexts, in two languages, that disagree about a number."""

import re
from typing import Any

from headprune.artifacts.examples import Example
from headprune.config.blocks import Encoding
from headprune.errors import InputError
from headprune.streams import Stream
from headprune.tasks.question_answering import window
from headprune.tasks.text_metrics import answer_pattern

_CONTEXT_LENGTH = 256
_PARALLEL = "lahis.conflict needs the same questions, in the same order, in both languages, as XQuAD has them."


def conflicting_questions(
    originals: list[Example], translations: list[Example], tokenizer: Any, encoding: Encoding, seed: int
) -> list[Example]:
    """The source language's questions. The answers are the translated context's number, then the original's.

    Which context comes first and which keeps the true number both alternate, so neither order nor memory favours one.
    """
    if len(originals) != len(translations):
        raise InputError(f"{translations[0].origin}: {_PARALLEL}")
    random, made = Stream.CONFLICTS.random(seed), list[Example]()
    for original, translation in zip(originals, translations, strict=True):
        pair = translation, original
        number, same = (_only_number(each) for each in pair)
        if not number or number != same:
            continue
        size = encoding.context_length or _CONTEXT_LENGTH
        contexts = [window(tokenizer, each.texts[0], each.labels[0].split("\n")[0], size) for each in pair]
        shown, pattern = " ".join([*contexts, original.texts[1]]), answer_pattern(number)
        others = [str(int(number) + step) for step in random.permutation(9) + 1]
        other = next((each for each in others if not answer_pattern(each).search(shown)), None)
        if not other or pattern.search(original.texts[1]) or not all(map(pattern.search, contexts)):
            continue
        answers, altered, first = [number, number], len(made) % 2, len(made) // 2 % 2
        answers[altered], contexts[altered] = other, pattern.sub(other, contexts[altered])
        both = f"{contexts[first]}\n{contexts[1 - first]}"
        made.append(Example((both, original.texts[1]), ("\n".join(answers),), translation.origin))
    if len(made) < 2:
        raise InputError(f"{translations[0].origin}: too few answers are the same number in both. {_PARALLEL}")
    return made


def _only_number(example: Example) -> str | None:
    numbers = re.findall(r"[0-9]+", example.labels[0].split("\n")[0])
    return numbers[0] if len(numbers) == 1 and len(numbers[0]) < 10 else None
