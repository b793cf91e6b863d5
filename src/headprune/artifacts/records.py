"""Small JSON records that stages hand on."""

from typing import Any, ClassVar, Self

from pydantic import AliasChoices, BaseModel, Field

from headprune.artifacts.files import StrPath, read_json, write_json

# Format version 1 calls tokens pieces.
_TOKENS = AliasChoices("tokens", "pieces")


class Record(BaseModel):
    FORMAT_VERSION: ClassVar[int] = 1

    def save(self, path: StrPath) -> None:
        write_json(path, self.model_dump(mode="json", by_alias=True), self.FORMAT_VERSION)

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
    tokens: int = Field(validation_alias=_TOKENS, serialization_alias="pieces")
    truncated: int
    dropped: int
    bare: int
    unknown: int = 0
    """Tokens that stand for text which the tokenizer does not know."""
    fingerprint: str
    notices: list[str]


class Diagnostics(Record):
    language: str
    dev: Coverage
    test: Coverage
    warnings: list[str]


class AttentionView(Record):
    """Lists run over heads, by flat index."""

    language: str
    tokens: list[str] = Field(validation_alias=_TOKENS, serialization_alias="pieces")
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
