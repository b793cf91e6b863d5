"""Small JSON records that stages hand on."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import AliasChoices, BaseModel, Field

from headprune.artifacts.files import StrPath, read_json, write_json

# Format version 1 calls tokens pieces.
_TOKENS = AliasChoices("tokens", "pieces")
# The masks that a language without labels can get, and why it gets none.
SOURCE, POOLED = "source", "pooled"
NEITHER, UNCOMPARED = "none", "not_compared"


class Record(BaseModel):
    FORMAT_VERSION: ClassVar[int] = 1

    def save(self, path: StrPath) -> None:
        write_json(path, self.model_dump(mode="json"), self.FORMAT_VERSION)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        return cls.model_validate(read_json(path, cls.FORMAT_VERSION))


class Labels(Record):
    names: list[str]


class ModelCard(Record):
    identity: dict[str, Any]
    origin: str
    """The pretrained folder, or the Hub id and commit."""
    fingerprint: str
    """Of all the checkpoint's files."""
    warnings: list[str] = []


class Coverage(BaseModel):
    """How a set of examples reaches the model."""

    examples: int
    labels: int
    tokens: int = Field(validation_alias=_TOKENS)
    truncated: int
    dropped: int
    bare: int
    unknown: int = 0
    """Tokens that stand for text which the tokenizer does not know."""
    fingerprint: str
    notices: list[str]


class Diagnostics(Record):
    FORMAT_VERSION = 2

    language: str
    dev: Coverage
    test: Coverage
    warnings: list[str]


class AttentionView(Record):
    """Lists run over heads, by flat index."""

    FORMAT_VERSION = 2

    language: str
    tokens: list[str] = Field(validation_alias=_TOKENS)
    targets: list[list[int]]
    """For each token, the token that gets most of its attention."""
    weights: list[list[float]]
    separator_share: list[float]
    """The share of dev examples on which the head attends mainly to separators."""


class HeadSets(Record):
    """A decoder's language heads, by flat index and from the highest score down."""

    general: list[int]
    specific: dict[str, list[int]]
    steered: dict[str, list[int]]


class Tree(BaseModel):
    words: list[str]
    governors: list[int]
    """For each word, the position from 0 of the word that it depends on; -1 for the root."""
    relations: list[str]


class Treebank(Record):
    trees: list[Tree]


class Agreement(BaseModel):
    """The metric on held-out raw text, with a teacher's answers in place of labels. It is no accuracy."""

    score: float
    ci_low: float
    ci_high: float
    highest_loss: float
    """The most that the model may lose against its teacher, with 95% confidence."""
    texts: int
    missing_labels: list[str] = []
    """Labels that the teacher hardly gives on this text, if they are so many that its domain is wrong."""


class DevAnswers(Record):
    labels: list[str] = []
    groups: list[int] = []
    gold: list[list[int]] = []
    predicted: dict[str, dict[int, list[int]]] = {}
    """For each option, by row: its label ids for the dev examples that it was not fitted to."""
    agreement: dict[str, Agreement] = {}

    @classmethod
    def of(cls, corpus: Any, predicted: Mapping[str, Mapping[int, np.ndarray]]) -> Self:
        """From the dev subset's `Corpus`, and answers as arrays."""
        listed = {
            option: {row: corpus.whole_answer(row, ids).tolist() for row, ids in rows.items()}
            for option, rows in predicted.items()
        }
        gold = [ids.tolist() for ids in corpus.whole_gold]
        return cls(labels=corpus.labels, groups=corpus.groups.tolist(), gold=gold, predicted=listed)

    def in_order(self, option: str) -> list[np.ndarray]:
        """The answers of an option that has answered every example."""
        return [np.array(self.predicted[option][row], int) for row in range(len(self.gold))]


class DevScore(BaseModel):
    """A language without labels has only the last two."""

    score: float | None = None
    """On the examples that no option was fitted to."""
    highest_gain: float | None = None
    """The upper end of its interval, against the unpruned model."""
    highest_loss: float | None = None
    """For a faster model: the most that it may lose against the most accurate option, with 95% confidence."""
    agreement: Agreement | None = None


class Choice(Record):
    chosen: str
    examples: int
    """How many dev examples are behind the scores."""
    options: dict[str, DevScore]
    most_accurate: str | None = None
    """Among the options of the whole size."""
    transferred: str = ""
    """For a language without labels: which mask it got, or why it got none."""


class TransferChoice(Record):
    chosen: str
    gains: dict[str, dict[str, float]]
    """For the source's mask and the pooled one: the gain on each left-out language's dev subset."""
