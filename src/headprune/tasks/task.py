"""All that the rest of headprune knows of a task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from headprune.artifacts.examples import Example, Examples
from headprune.config.data import Source
from headprune.config.options import Encoding
from headprune.errors import InputError
from headprune.tasks.encoded import Encoded

Kind = Literal["encoder", "decoder", "encoder-decoder"]

# The config keys that suit every task on an encoder.
ENCODER_KEYS = ("finetune", "labels", "analyses.finetune_control", "analyses.attention", "roles", "l0")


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

    def shapley_options(self, given: dict[str, Any]) -> dict[str, Any]:
        """The `shapley` block with this task's default estimator. One that tunes the screen asks for the screen."""
        if given.get("estimator") == "guided" and not self.has_one_margin:
            raise InputError(
                f"shapley.estimator: guided needs one label per example, unlike {self.name}. Use screened."
            )
        is_guided = self.has_one_margin and not given.keys() & {"candidates", "screen_samples"}
        return {"estimator": "guided" if is_guided else "screened", **given}
