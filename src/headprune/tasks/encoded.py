"""Examples as the model sees them. A slot is a position where a label is read or a token is predicted."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Encoded:
    tokens: list[int]
    segments: list[int]
    slots: list[int]
    labels: list[str]
    """One for each slot; for generated text, the accepted texts."""
    truncated: int = 0
    """Words lost to the length limit; for a text, 1 if it was cut."""
    dropped: int = 0
    """Words for which the tokenizer gives no token."""
    bare: int = 0
    """Words whose first token is only a word marker."""
    targets: list[int] = field(default_factory=list)
    """For generated text, the token that is due at each slot; for a translation, at each of the decoder's positions."""
    words: list[int] = field(default_factory=list)
    """For tagging, the word that each slot stands for."""

    def as_state_key(self) -> dict[str, Any]:
        """Stored state is filed under a fingerprint of this record, so its keys must never change."""
        record = dict(vars(self))
        del record["words"]
        record["pieces"] = record.pop("tokens")
        return record
