"""A method's score for every head."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from headprune.artifacts.files import StrPath
from headprune.artifacts.heads import ModelIdentity
from headprune.artifacts.tables import read_parquet, write_parquet
from headprune.errors import InputError

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class HeadScores:
    """`table` has a row per head, in the layout's order. A higher `value` always means "keep"."""

    table: pd.DataFrame
    model: ModelIdentity
    method: str
    about: dict[str, Any] = field(default_factory=dict)
    """How the scores were made, and what they cost."""
    shares: np.ndarray | None = None
    """[heads, dev examples]: each example's part in a value's error, which pooling needs. The file may lack them."""

    @classmethod
    def of(cls, columns: pd.DataFrame, model: ModelIdentity, method: str, about: dict[str, Any]) -> Self:
        """Puts the heads' addresses before `columns`."""
        for head in np.flatnonzero(~np.isfinite(columns["value"])).tolist():
            raise InputError(
                f"The {method} score of {model.layout.place(head)} is not finite. Check the checkpoint, and that the "
                "dev examples give the model something to predict."
            )
        return cls(pd.concat([model.layout.addresses(), columns], axis=1), model, method, about)

    @property
    def values(self) -> np.ndarray:
        """[heads]."""
        return self.table["value"].to_numpy()

    @property
    def rankings(self) -> np.ndarray:
        """[rankings, heads]: `value`, and the random baseline's further draws."""
        return self.table.filter(regex=r"^value(_\d+)?$").to_numpy().T

    @property
    def measured(self) -> np.ndarray:
        """Which heads may be pruned: all but those that a screen passed over, or that no sample reached."""
        if "source" not in self.table:
            return np.ones(len(self.table), bool)
        return self.table["source"].isin(["exact", "slope"]).to_numpy()

    @property
    def is_smooth(self) -> bool:
        """Whether all values are those of the `smooth` estimator."""
        return "source" in self.table and bool((self.table["source"] == "slope").all())

    def save(self, path: StrPath) -> None:
        about = {"model": self.model.to_record(), "method": self.method, "about": self.about}
        table = self.table if self.shares is None else self.table.assign(shares=list(self.shares))
        write_parquet(path, table, about, FORMAT_VERSION)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        table, record = read_parquet(path, FORMAT_VERSION)
        shares = np.stack(table.pop("shares").tolist()) if "shares" in table else None
        return cls(table, ModelIdentity.from_record(record["model"]), record["method"], record["about"], shares)


def game_names(sources: pd.Series, generates: bool = False) -> np.ndarray:
    """From a table's `source` column: for each row, the payoff that its value is a share of."""
    if generates:
        return np.full(len(sources), "log_likelihood")
    return np.where(sources.isin(["slope", "screen"]), "smooth_accuracy", "accuracy")


def scores_by_language(languages: list[str], paths: Sequence[StrPath]) -> dict[str, HeadScores]:
    """Loads one table for each language."""
    return {language: HeadScores.load(path) for language, path in zip(languages, paths, strict=True)}
