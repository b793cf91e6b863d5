"""Token classification: a tag for each word."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from headprune.artifacts.examples import Example
from headprune.config.blocks import Encoding, LabelPiece
from headprune.data.tagged import read_tagged
from headprune.tasks.prompts import special_frame
from headprune.tasks.task import ENCODER_KEYS, Encoded, Task

_BARE_MARKERS = {"▁", "Ġ"}
_MANY_BARE_WORDS = 0.25


def word_gap(tokenizer: Any) -> str:
    """What must precede a pre-split word. A byte-level tokenizer would read it as the middle of a longer one."""
    return " " if tokenizer.tokenize("a") != tokenizer.tokenize(" a") else ""


def encode(examples: list[Example], tokenizer: Any, max_length: int, encoding: Encoding) -> list[Encoded]:
    """One position per word. A word without a token, or past the length limit, has none and is counted."""
    gap = word_gap(tokenizer)
    sentences = [[gap + word for word in example.texts] for example in examples]
    encoded = []
    for example, (tokens, words) in zip(examples, _tokens_and_words(sentences, tokenizer, max_length), strict=True):
        names = tokenizer.convert_ids_to_tokens(tokens)
        by_word = defaultdict(list)
        for place, word in enumerate(words):
            if word is not None:
                by_word[word].append(place)
        positions = [places[0] for places in by_word.values()]
        bare = sum(names[position] in _BARE_MARKERS for position in positions)
        if encoding.label_piece == "first_nonblank":
            positions = [
                next((p for p in places if names[p] not in _BARE_MARKERS), places[0]) for places in by_word.values()
            ]
        truncated = len(example.texts) - 1 - max(by_word, default=-1) if len(tokens) == max_length else 0
        dropped = len(example.texts) - len(positions) - truncated
        labels = [example.labels[word] for word in by_word]
        encoded.append(
            Encoded(tokens, [0] * len(tokens), positions, labels, truncated, dropped, bare, words=list(by_word))
        )
    return encoded


def _tokens_and_words(
    sentences: list[list[str]], tokenizer: Any, max_length: int
) -> Iterator[tuple[list[int], list[int | None]]]:
    """Each sentence's tokens, and the word that each came from."""
    if tokenizer.is_fast:
        batch = tokenizer(sentences, is_split_into_words=True, truncation=True, max_length=max_length)
        yield from ((tokens, batch.word_ids(index)) for index, tokens in enumerate(batch["input_ids"]))
        return
    # Only a fast tokenizer keeps track of words, so any other gets them one by one.
    start, end = special_frame(tokenizer)
    for sentence in sentences:
        by_word = tokenizer(sentence, add_special_tokens=False, verbose=False)["input_ids"]
        kept = [(token, word) for word, own in enumerate(by_word) for token in own][: max_length - len(start + end)]
        words = [*[None] * len(start), *(word for _, word in kept), *[None] * len(end)]
        yield start + [token for token, _ in kept] + end, words


def other_label_piece(items: list[Encoded], encoding: Encoding) -> LabelPiece | None:
    """The setting that the study does not use, where so many words start with a bare marker that it may matter."""
    if sum(item.bare for item in items) <= _MANY_BARE_WORDS * sum(len(item.positions) for item in items):
        return None
    return "first" if encoding.label_piece == "first_nonblank" else "first_nonblank"


TOKEN_CLASSIFICATION = Task(
    name="token_classification",
    kind="encoder",
    auto_class="AutoModelForTokenClassification",
    metrics=("accuracy", "macro_f1", "entity_f1"),
    keys=ENCODER_KEYS,
    read=read_tagged,
    encode=encode,
    fits=lambda texts, labels: texts == labels > 0,
    shape="words with a tag each",
    per_token=True,
)
