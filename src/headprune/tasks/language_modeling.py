"""Language modelling: every token of a text, from those before it."""

from typing import Any

from headprune.artifacts.examples import Example
from headprune.config.blocks import Encoding
from headprune.data.texts import read_plain_texts
from headprune.tasks.prompts import special_frame
from headprune.tasks.task import Encoded, Task


def encode(examples: list[Example], tokenizer: Any, max_length: int, _: Encoding) -> list[Encoded]:
    """Every token but the last is a position, whose target is the next."""
    start = special_frame(tokenizer)[0]
    texts, encoded = [example.texts[0] for example in examples], []
    for whole in tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]:
        tokens = (start + whole)[:max_length]
        positions, truncated = list(range(len(tokens) - 1)), int(len(start + whole) > max_length)
        encoded.append(Encoded(tokens, [0] * len(tokens), positions, [], truncated, targets=tokens[1:]))
    return encoded


LANGUAGE_MODELING = Task(
    name="language_modeling",
    kind="decoder",
    auto_class="AutoModelForCausalLM",
    metrics=("perplexity",),
    keys=("compute.device_map", "lahis"),
    read=read_plain_texts,
    encode=encode,
    fits=lambda texts, labels: (texts, labels) == (1, 0),
    shape="one text with no label",
)
