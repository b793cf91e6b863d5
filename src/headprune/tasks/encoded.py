"""Examples as the model sees them. A slot is a position where a label is read: a word's piece, or a text's first."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from headprune.artifacts.examples import Example
from headprune.config.study import LabelPiece


@dataclass(frozen=True)
class Encoded:
    pieces: list[int]
    segments: list[int]
    slots: list[int]
    labels: list[str]
    """One for each slot."""
    truncated: int = 0
    """Words lost to the length limit; for a text, 1 if it was cut."""
    dropped: int = 0
    """Words for which the tokenizer gives no piece."""
    bare: int = 0
    """Words whose first piece is only a word marker."""


@dataclass(frozen=True)
class Task:
    auto_class: str
    encode: Callable[[list[Example], Any, int, LabelPiece], list[Encoded]]
    """(examples, tokenizer, most pieces, label piece) → encoded examples."""
    per_token: bool
    default_samples: int
    """Draws a head. One label an example is a weaker signal than a sentence of tags."""
