"""Text classification: one label for a text or a pair of texts."""

from typing import Any

from headprune.artifacts.examples import Example
from headprune.config.blocks import Encoding
from headprune.data.texts import read_labelled_texts
from headprune.tasks.task import ENCODER_KEYS, Encoded, Task


def encode(examples: list[Example], tokenizer: Any, max_length: int, _: Encoding) -> list[Encoded]:
    """One position per example, at its first token. A long pair is cut from its longer side."""
    encoded = []
    for example in examples:
        inputs = tokenizer(*example.texts, verbose=False)
        too_long = len(inputs["input_ids"]) > max_length
        if too_long:
            inputs = tokenizer(*example.texts, truncation=True, max_length=max_length)
        tokens = inputs["input_ids"]
        segments = inputs.get("token_type_ids", [0] * len(tokens))
        encoded.append(Encoded(tokens, segments, [0], list(example.labels), truncated=int(too_long)))
    return encoded


TEXT_CLASSIFICATION = Task(
    name="text_classification",
    kind="encoder",
    auto_class="AutoModelForSequenceClassification",
    metrics=("accuracy", "macro_f1"),
    keys=ENCODER_KEYS,
    read=read_labelled_texts,
    encode=encode,
    fits=lambda texts, labels: texts in (1, 2) and labels == 1,
    shape="one or two texts with one label",
    # One label per example is a weaker signal than a sentence of tags.
    default_samples=1024,
    has_one_margin=True,
)
