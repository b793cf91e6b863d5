"""A model's answers to one set of test examples, kept by mask so that no job repeats another's pass."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from headprune.artifacts.parquet import read_parquet, write_parquet
from headprune.errors import InputError

FORMAT_VERSION = 1

log = logging.getLogger(__name__)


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
