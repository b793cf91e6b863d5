"""Small JSON records that stages hand on."""

from typing import Any, ClassVar, Self

from pydantic import BaseModel

from headprune.artifacts.files import StrPath, read_json, write_json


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


class Coverage(BaseModel):
    """How a set of examples reaches the model."""

    examples: int
    labels: int
    pieces: int
    truncated: int
    dropped: int
    bare: int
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
    pieces: list[str]
    targets: list[list[int]]
    """For each piece, the piece that gets most of its attention."""
    weights: list[list[float]]
    separator_share: list[float]
    """The share of dev examples on which the head attends mainly to separators."""


class HeadSets(Record):
    """A decoder's language heads, by flat index and from the highest score down."""

    general: list[int]
    specific: dict[str, list[int]]
    steered: dict[str, list[int]]
