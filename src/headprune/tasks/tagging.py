"""Token classification: a tag for each word."""

from collections import defaultdict
from typing import Any

from headprune.artifacts.examples import Example
from headprune.config.options import Encoding
from headprune.tasks.encoded import Encoded, Task

_BARE_MARKERS = {"▁", "Ġ"}


def word_gap(tokenizer: Any) -> str:
    """What must precede a pre-split word. A byte-level tokenizer would read it as the middle of a longer one."""
    return " " * (tokenizer.tokenize("a") != tokenizer.tokenize(" a"))


def encode(examples: list[Example], tokenizer: Any, max_length: int, encoding: Encoding) -> list[Encoded]:
    gap = word_gap(tokenizer)
    sentences = [[gap + word for word in example.texts] for example in examples]
    batch = tokenizer(sentences, is_split_into_words=True, truncation=True, max_length=max_length)
    encoded = []
    for index, example in enumerate(examples):
        names = batch.tokens(index)
        positions = defaultdict(list)
        for position, word in enumerate(batch.word_ids(index)):
            if word is not None:
                positions[word].append(position)
        slots = [places[0] for places in positions.values()]
        bare = sum(names[slot] in _BARE_MARKERS for slot in slots)
        if encoding.label_piece == "first_nonblank":
            slots = [
                next((p for p in places if names[p] not in _BARE_MARKERS), places[0]) for places in positions.values()
            ]
        pieces = batch["input_ids"][index]
        truncated = len(example.texts) - 1 - max(positions, default=-1) if len(pieces) == max_length else 0
        dropped = len(example.texts) - len(slots) - truncated
        labels = [example.labels[word] for word in positions]
        encoded.append(Encoded(pieces, [0] * len(pieces), slots, labels, truncated, dropped, bare))
    return encoded


TOKEN_CLASSIFICATION = Task("AutoModelForTokenClassification", encode, per_token=True, default_samples=512)
