"""Data that a notebook holds, as the table that a file would give."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from headprune.data.records import BATCH_ROWS, read_batches, records_table
from headprune.data.table import Table


def table_of(data: object) -> Table | None:
    """From a `datasets.Dataset`, a DataFrame or a list of dicts. None for anything else."""
    # Whoever holds a Dataset has imported the library, which is slow to load.
    datasets: Any = sys.modules.get("datasets")
    if datasets and isinstance(data, datasets.Dataset):
        return read_batches("the Dataset", data.with_format("arrow").iter(BATCH_ROWS), data.features.to_dict())
    if isinstance(data, pd.DataFrame) and data.columns.is_unique:
        return records_table("the DataFrame", enumerate(map(_plain, data.to_dict("records")), 1), "row")
    if isinstance(data, Sequence) and data and all(isinstance(item, Mapping) for item in data):
        return records_table("the list", enumerate(map(_plain, data), 1), "item")
    return None


def _plain(value: Any) -> Any:
    """Python's own types in place of NumPy's."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    return [_plain(item) for item in value] if isinstance(value, (list, tuple)) else value
