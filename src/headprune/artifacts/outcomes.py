"""What the model answered for each test example, under each mask."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from headprune.artifacts.files import StrPath
from headprune.artifacts.tables import read_parquet, write_parquet
from headprune.errors import InputError

FORMAT_VERSION = 1

log = logging.getLogger(__name__)


class Condition(NamedTuple):
    """One way in which the model answered the test examples: under whose mask, and which draw of it."""

    method: str
    mask_language: str
    pruned: int
    replicate: int = 0


UNPRUNED = Condition("unpruned", "", 0)


@dataclass(frozen=True, eq=False)
class Outcomes:
    language: str
    labels: list[str]
    """The names behind label ids. For generated text, the one language that it should be in."""
    groups: np.ndarray
    gold: list[np.ndarray]
    predicted: dict[Condition, list[np.ndarray]]
    """For each example: label ids, its tokens' log-probabilities, or one text. `UNPRUNED` is a condition, but for
    an exported model, whose outcomes are joined to others."""
    about: dict[str, Any]

    def save(self, path: StrPath) -> None:
        examples = {"example": np.arange(len(self.gold)), "group": self.groups, "gold": self.gold}
        conditions = [
            pd.DataFrame({**condition._asdict(), **examples, "predicted": ids})
            for condition, ids in self.predicted.items()
        ]
        about = {"language": self.language, "labels": self.labels, "about": self.about}
        write_parquet(path, pd.concat(conditions), about, FORMAT_VERSION)

    @classmethod
    def load(cls, path: StrPath) -> "Outcomes":
        frame, record = read_parquet(path, FORMAT_VERSION)
        conditions = {Condition._make(key): rows for key, rows in frame.groupby(list(Condition._fields), sort=False)}
        predicted = {condition: list(rows["predicted"]) for condition, rows in conditions.items()}
        first = next(iter(conditions.values()))
        groups, gold = first["group"].to_numpy(), list(first["gold"])
        return cls(record["language"], record["labels"], groups, gold, predicted, record["about"])


class AnswerStore:
    """A file per mask, written whole. Of two jobs that write one at once either may win, and both are right."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def load(self, mask: str) -> dict[int, np.ndarray]:
        """By row, the answers that are known under the mask with this fingerprint."""
        path = self._folder / f"{mask}.parquet"
        if not path.exists():
            return {}
        try:
            frame, _ = read_parquet(path, FORMAT_VERSION)
        except InputError:
            log.warning("%s cannot be read, so that mask is tested again.", path)
            return {}
        return dict(zip(frame["example"].tolist(), frame["predicted"], strict=True))

    def save(self, mask: str, answers: dict[int, np.ndarray]) -> None:
        frame = pd.DataFrame({"example": list(answers), "predicted": list(answers.values())})
        write_parquet(self._folder / f"{mask}.parquet", frame, {}, FORMAT_VERSION)
