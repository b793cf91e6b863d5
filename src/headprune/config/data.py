"""Where examples come from and how their files are laid out."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Split = Literal["train", "dev", "test", "unlabelled"]


def split_names(split: Split, given: str | None) -> list[str]:
    """The names to look for, best first. `dev` and `validation` are one split."""
    name = given or split
    return {"dev": ["dev", "validation"], "validation": ["validation", "dev"]}.get(name, [name])


class Section(BaseModel):
    """A block of the config: immutable, and closed to unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


class Columns(Section):
    """Columns by name or, in delimited and xlsx files, by position from 0. Usual names are found without this."""

    text: str | None = None
    """The text, the first text of a pair, the words, or the sentence to translate."""
    text_pair: str | None = None
    """The second text of a pair."""
    label: str | None = None
    """The label, the tags, or the reference translation."""
    language: str | None = None
    """The language code, in a file that holds several languages."""
    sentence: str | None = None
    """The sentence id, in a table with one word per row and no blank rows."""


class Format(Section):
    """Settles what a file leaves ambiguous."""

    columns: Columns = Columns()
    delimiter: str | None = Field(default=None, min_length=1, max_length=1)
    """The character between columns, where several would fit."""
    encoding: str | None = None
    """A Python codec name, for files that are not UTF-8 and have no byte order mark."""
    header: bool | None = None
    """Whether a table has a row of column names. Detected when null."""
    quoting: bool | None = None
    """Whether double quotes enclose fields, as in CSV. Detected when null."""
    sheet: str | None = None
    """The worksheet to read from an xlsx file that has several. May hold `{lang}`."""
    skip_empty: bool = False
    """For text classification: skip rows with an empty text, instead of refusing the file."""


class Data(Section):
    """For each split the first that is set counts: its own key, then `folder`, then `hub`."""

    train: str | list[str] | None = None
    """Files or globs to train on. `{lang}` stands for the source language, or for each target of a translation."""
    dev: str | list[str] | None = None
    """Files or globs to score heads on. `{lang}` stands for each language."""
    test: str | list[str] | None = None
    """Files or globs to test masks on."""
    unlabelled: str | list[str] | None = None
    """Raw text for [compact models](compact.md): a text per line, or a table. A language may lack it."""
    folder: str | None = None
    """A folder of files named `train-LANG.*`, `dev-LANG.*` and `test-LANG.*`; with `dev_from_test`, also `*.LANG.*`."""
    hub: str | None = None
    """A Hub data set id, or a local folder in the Hub's layout."""
    subset: str | dict[str, str] | None = None
    """The Hub configuration: a pattern with `{lang}`, or one name for each language."""
    revision: str | None = None
    """The Hub data set's branch, tag or commit."""
    splits: dict[Literal["train", "dev", "test"], str] = {}
    """Each split's name on the Hub, in `folder` or in a `split` column, where it is not the usual one."""
    aligned: bool = False
    """For translation: each language has its own files or subset, and they correspond row by row."""
    dev_from_test: bool = False
    """Carve the scoring examples out of the test data, by premise or paragraph, and leave them out of the test."""
    label_map: dict[str, str] = {}
    """Renames labels in the data to the checkpoint's, for example `{0: entailment}`."""
    format: Format = Format()

    @model_validator(mode="after")
    def _has_sources(self) -> Self:
        if self.dev_from_test and self.dev:
            raise ValueError("dev_from_test takes the scoring examples from the test data: remove data.dev")
        if not self.unlabelled and (fault := self.lack_of_labels()):
            raise ValueError(fault)
        return self

    def lack_of_labels(self) -> str | None:
        """What a labelled language would miss here, and the cure."""
        if not self.provides("test"):
            return "there is no test data: set data.test, data.folder or data.hub"
        if not self.provides("dev") and not self.dev_from_test:
            return "there is no dev data: set data.dev, or data.dev_from_test: true"
        return None

    def provides(self, split: Split) -> bool:
        """Whether any key says where this split is."""
        return bool(getattr(self, split) or self.folder or self.hub)


class Source(Section):
    """One split of one language, resolved to either files or a Hub data set."""

    language: str
    split: Split
    files: list[str] = []
    hub: str | None = None
    subset: str | None = None
    revision: str | None = None
    hub_split: str | None = None
    format: Format = Format()
    label_map: dict[str, str] = {}
    source_language: str = ""
    """For translation."""
    originals: "Source | None" = None
    """For aligned translation data: the same split of the source language."""
    table: Any = Field(default=None, exclude=True)
    """Rows that are already in memory, in place of files."""
