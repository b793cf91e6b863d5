"""Language modelling: every piece of a text, from those before it."""

from typing import Any

from headprune.artifacts.examples import Example
from headprune.config.options import Encoding
from headprune.tasks.encoded import Encoded, Task
from headprune.tasks.prompts import special_frame


def encode(examples: list[Example], tokenizer: Any, max_length: int, _: Encoding) -> list[Encoded]:
    start = special_frame(tokenizer)[0]
    encoded = []
    for whole in tokenizer([example.texts[0] for example in examples], add_special_tokens=False, verbose=False)[
        "input_ids"
    ]:
        pieces = (start + whole)[:max_length]
        slots, truncated = list(range(len(pieces) - 1)), int(len(start + whole) > max_length)
        encoded.append(Encoded(pieces, [0] * len(pieces), slots, [], truncated, targets=pieces[1:]))
    return encoded


LANGUAGE_MODELING = Task("AutoModelForCausalLM", encode, per_token=False, default_samples=512, kind="decoder")
