"""The config's blocks for the options that are trained on a language's dev subset."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from headprune.config.data import Section


class TunedGates(Section):
    """A scale for each head, trained with Adam. See [options](options.md)."""

    steps: int = Field(default=48, ge=1)
    """Optimiser steps, of 8 examples each."""
    learning_rate: float = Field(default=0.1, gt=0)
    """The highest rate."""


class Compact(Section):
    """A smaller model: heads and feed-forward neurons under a budget. See [compact models](compact.md)."""

    flops: list[Annotated[float, Field(gt=0, le=1)]] = Field(default=[0.25], min_length=1)
    """The share of the layers' FLOPs to keep. A list gives a model for each, and the first is called `compact`."""
    vocabulary: Literal["script", "all"] = "script"
    """Keep only the tokens that the language's scripts need, or every token."""
    steps: int = Field(default=192, ge=8)
    """Optimiser steps, of 8 examples each."""

    @field_validator("flops", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        return given if isinstance(given, list) else [given]
