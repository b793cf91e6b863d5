"""What the model answered for each test example, under each mask."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from headprune.artifacts.files import StrPath, read_parquet, write_parquet

FORMAT_VERSION = 1


class Run(NamedTuple):
    method: str
    mask_language: str
    pruned: int
    replicate: int = 0


UNPRUNED = Run("unpruned", "", 0)


@dataclass(frozen=True, eq=False)
class Outcomes:
    language: str
    labels: list[str]
    """The names behind label ids. For generated text, the one language that it should be in."""
    groups: np.ndarray
    gold: list[np.ndarray]
    predicted: dict[Run, list[np.ndarray]]
    """For each example: label ids, its pieces' log-probabilities, or one text. `UNPRUNED` is always a run."""
    about: dict[str, Any]

    def save(self, path: StrPath) -> None:
        examples = {"example": np.arange(len(self.gold)), "group": self.groups, "gold": self.gold}
        runs = [pd.DataFrame({**run._asdict(), **examples, "predicted": ids}) for run, ids in self.predicted.items()]
        about = {"language": self.language, "labels": self.labels, "about": self.about}
        write_parquet(path, pd.concat(runs), about, FORMAT_VERSION)

    @classmethod
    def load(cls, path: StrPath) -> "Outcomes":
        frame, record = read_parquet(path, FORMAT_VERSION)
        runs = {Run._make(key): rows for key, rows in frame.groupby(list(Run._fields), sort=False)}
        predicted = {run: list(rows["predicted"]) for run, rows in runs.items()}
        groups, gold = runs[UNPRUNED]["group"].to_numpy(), list(runs[UNPRUNED]["gold"])
        return cls(record["language"], record["labels"], groups, gold, predicted, record["about"])
