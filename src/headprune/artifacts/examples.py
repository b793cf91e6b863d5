"""Labelled examples, as read from users' data and as stored between stages."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from headprune.artifacts.files import StrPath

FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True)
class Example:
    texts: tuple[str, ...]
    """The words of a sentence, or one text, or a pair such as a context and a question."""
    labels: tuple[str, ...]
    """A tag for each word, or one label, translation or answer (accepted answers, a line each), or none."""
    origin: str = field(default="", compare=False)
    """Where it starts, for messages: `dev.tsv, line 12`."""

    @property
    def group(self) -> tuple[str, ...]:
        """Examples of one group are not independent: pairs that share a premise, or repeats of a text."""
        return self.texts[:1] if len(self.labels) == 1 else self.texts


@dataclass(frozen=True)
class Examples:
    items: list[Example]
    notices: list[str] = field(default_factory=list)
    """What was skipped or assumed on the way here, in sentences for the user."""

    def save(self, path: StrPath) -> None:
        # Imported late: the task rows name this class, and a dry run must not wait for pandas.
        import pandas as pd

        from headprune.artifacts.tables import write_parquet

        rows = [(list(item.texts), list(item.labels), item.origin) for item in self.items]
        frame = pd.DataFrame(rows, columns=["texts", "labels", "origin"])
        write_parquet(path, frame, {"notices": self.notices}, FORMAT_VERSION)

    @classmethod
    def load(cls, path: StrPath) -> "Examples":
        from headprune.artifacts.tables import read_parquet

        frame, about = read_parquet(path, FORMAT_VERSION)
        rows = zip(frame["texts"], frame["labels"], frame["origin"], strict=True)
        return cls([Example(tuple(texts), tuple(labels), origin) for texts, labels, origin in rows], about["notices"])


def with_blank_labels(texts: Sequence[Example], label: str, per_token: bool) -> list[Example]:
    """Raw texts as examples that a classifier can encode. Their `label` means nothing."""
    if not per_token:
        return [Example(text.texts, (label,), text.origin) for text in texts]
    sentences = [(tuple(" ".join(text.texts).split()), text.origin) for text in texts]
    return [Example(words, (label,) * len(words), origin) for words, origin in sentences]
