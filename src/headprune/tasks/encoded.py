"""Examples as the model sees them. A slot is a position where a label is read or a piece is predicted."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from headprune.artifacts.examples import Example
from headprune.config.options import Encoding

Kind = Literal["encoder", "decoder", "encoder-decoder"]


@dataclass(frozen=True)
class Encoded:
    pieces: list[int]
    segments: list[int]
    slots: list[int]
    labels: list[str]
    """One for each slot; for generated text, the accepted texts."""
    truncated: int = 0
    """Words lost to the length limit; for a text, 1 if it was cut."""
    dropped: int = 0
    """Words for which the tokenizer gives no piece."""
    bare: int = 0
    """Words whose first piece is only a word marker."""
    targets: list[int] = field(default_factory=list)
    """For generated text, the piece that is due at each slot."""


@dataclass(frozen=True)
class Task:
    auto_class: str
    encode: Callable[[list[Example], Any, int, Encoding], list[Encoded]]
    """(examples, tokenizer, most pieces, settings) → encoded examples."""
    per_token: bool
    default_samples: int
    """Draws a head. One label an example is a weaker signal than a sentence of tags."""
    kind: Kind = "encoder"
