"""What the choice between a language's options reads and leaves."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from headprune.artifacts.records import Record

# The masks that a language without labels can get, and why it gets none.
SOURCE, POOLED = "source", "pooled"
NEITHER, UNCOMPARED = "none", "not_compared"


class DevAnswers(Record):
    labels: list[str]
    groups: list[int]
    gold: list[list[int]]
    predicted: dict[str, dict[int, list[int]]]
    """For each option, by row: its label ids for the dev examples that it was not fitted to."""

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
    score: float
    """On the examples that no option was fitted to."""
    highest_gain: float
    """The upper end of its interval, against the unpruned model."""
    highest_loss: float | None = None
    """For a compact model: the most that it may lose against the most accurate option, with 95% confidence."""


class Choice(Record):
    chosen: str
    examples: int
    """How many dev examples are behind the scores."""
    options: dict[str, DevScore]
    most_accurate: str | None = None
    """Among the options of the whole size."""


class TransferChoice(Record):
    chosen: str
    gains: dict[str, dict[str, float]]
    """For the source's mask and the pooled one: the gain on each left-out language's dev subset."""
