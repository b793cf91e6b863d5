"""All that the rest of headprune knows of a task."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from headprune.artifacts.examples import Example, Examples
from headprune.config.blocks import Encoding
from headprune.config.data import Source
from headprune.errors import InputError

Kind = Literal["encoder", "decoder", "encoder-decoder"]

# The config keys that suit every task on an encoder.
ENCODER_KEYS = ("finetune", "labels", "analyses.finetune_control", "analyses.attention", "roles", "l0")


@dataclass(frozen=True)
class Encoded:
    """An example as the model sees it."""

    tokens: list[int]
    segments: list[int]
    positions: list[int]
    """Where a label is read or a token is predicted."""
    labels: list[str]
    """One for each position; for generated text, the accepted texts."""
    truncated: int = 0
    """Words lost to the length limit; for a text, 1 if it was cut."""
    dropped: int = 0
    """Words for which the tokenizer gives no token."""
    bare: int = 0
    """Words whose first token is only a word marker."""
    targets: list[int] = field(default_factory=list)
    """For generated text, the token that is due at each position; for a translation, at each step of the decoder."""
    words: list[int] = field(default_factory=list)
    """For tagging, the word that each position stands for."""

    def as_state_key(self) -> dict[str, Any]:
        """Stored state is filed under a fingerprint of this record, so its keys must never change."""
        record = dict(vars(self))
        del record["words"]
        record["pieces"] = record.pop("tokens")
        record["slots"] = record.pop("positions")
        return record


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    kind: Kind
    """Of the model."""
    auto_class: str
    """The Transformers class that loads such a model."""
    metrics: tuple[str, ...]
    """The first is the default."""
    keys: tuple[str, ...]
    """The config keys that suit this task and not every other."""
    read: Callable[[Source], Examples]
    encode: Callable[[list[Example], Any, int, Encoding], list[Encoded]]
    """(examples, tokenizer, most tokens, settings) → encoded examples."""
    fits: Callable[[int, int], bool]
    """Whether an example may have so many texts and labels."""
    shape: str
    """The same in words, for a message."""
    prompt_fields: tuple[str, ...] = ()
    """What a prompt must hold. A task with a prompt is tested on the text that the model writes."""
    answer_tokens: Callable[[Encoded], int] = lambda _: 0
    """How many tokens the model may write for an example, by default."""
    prepare: Callable[[Encoding, Any, Any], Encoding] = lambda encoding, config, tokenizer: encoding
    """(settings, the model's config, tokenizer) → the settings with what only the model can say. May set the
    tokenizer up."""
    translates: bool = False
    """Whether a study's languages are targets, and the model reads the source language."""
    per_token: bool = False
    """Whether each word has a label."""
    default_samples: int = 512
    """Draws per head."""
    has_one_margin: bool = False
    """Whether one margin decides an example, so that the `guided` estimator can foresee its flips."""

    @property
    def generates(self) -> bool:
        """Whether the model predicts tokens, and not labels."""
        return self.kind != "encoder"

    def suits(self, kind: Kind) -> bool:
        """A decoder can also label a whole text, at its last token."""
        return kind == self.kind or (kind == "decoder" and self.has_one_margin)

    def shapley_settings(self, given: dict[str, Any]) -> dict[str, Any]:
        """The `shapley` block with this task's default estimator."""
        if given.get("estimator") == "guided" and not self.has_one_margin:
            raise InputError(f"shapley.estimator: guided needs one label per example, unlike {self.name}. Use smooth.")
        is_screened = self.generates or given.keys() & {"candidates", "screen_samples"}
        return {"estimator": "screened" if is_screened else "smooth", **given}
