"""Text classification: one label for a text or a pair of texts."""

from typing import Any

from headprune.artifacts.examples import Example
from headprune.config.options import Encoding
from headprune.tasks.encoded import Encoded, Task


def encode(examples: list[Example], tokenizer: Any, max_length: int, _: Encoding) -> list[Encoded]:
    encoded = []
    for example in examples:
        inputs = tokenizer(*example.texts, verbose=False)
        too_long = len(inputs["input_ids"]) > max_length
        if too_long:
            inputs = tokenizer(*example.texts, truncation=True, max_length=max_length)
        pieces = inputs["input_ids"]
        segments = inputs.get("token_type_ids", [0] * len(pieces))
        encoded.append(Encoded(pieces, segments, [0], list(example.labels), truncated=int(too_long)))
    return encoded


TEXT_CLASSIFICATION = Task("AutoModelForSequenceClassification", encode, per_token=False, default_samples=1024)
