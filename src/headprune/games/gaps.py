"""Runs masks on just the examples that they have not answered yet."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TypeVar

import numpy as np

Key = TypeVar("Key")


def gaps(
    wanted: Mapping[Key, np.ndarray], known: Mapping[Key, Mapping[int, object]]
) -> Iterator[tuple[list[Key], np.ndarray]]:
    """Sets of masks, each with the rows that lack exactly those. Running a set together lets it share its layers."""
    lacking = defaultdict(list)
    for key, rows in wanted.items():
        for row in rows.tolist():
            if row not in known[key]:
                lacking[row].append(key)
    alike = defaultdict(list)
    for row in sorted(lacking):
        alike[tuple(lacking[row])].append(row)
    for keys, rows_of_set in alike.items():
        yield list(keys), np.array(rows_of_set)
