"""Data that a notebook holds, as the table that a file would give."""

import os
import sys
import unicodedata
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from headprune.artifacts.examples import Example, Examples
from headprune.artifacts.files import StrPath
from headprune.config.data import Source, Split
from headprune.data.gold import keep_gold
from headprune.data.labels import label_origins, match_labels, relabelled
from headprune.data.records import BATCH_ROWS, read_batches, records_table
from headprune.data.repeats import repeated_rows, without_rows
from headprune.data.subsets import dev_subset
from headprune.data.table import Table
from headprune.data.unlabelled import read_unlabelled, usable_texts
from headprune.errors import InputError

if TYPE_CHECKING:
    import datasets
    import pandas as pd

    from headprune.tasks.task import Task

Data: TypeAlias = (
    "StrPath | Sequence[StrPath] | Sequence[Example] | Sequence[Mapping[str, Any]] | pd.DataFrame | datasets.Dataset"
)


class GivenData:
    """Reads a program's data for one model, and keeps what was learnt from apart from what is tested on."""

    def __init__(self, task: "Task", source: Source, labels: list[str], seed: int, held_out: Any = None) -> None:
        self._task, self._source, self._labels, self._seed = task, source, labels, seed
        self._held_out = None if held_out is None else self._read(held_out, "test")
        self._learnt_from: set[Example] = set()

    def dev(self, data: Any) -> Examples:
        """All the examples that repeat no held-out one, in the order in which the workflow would take them."""
        examples = self._read(data, "dev")
        size = len(examples.items)
        examples = dev_subset(examples, size, self._seed, test=self._held_out, translates=self._task.translates)
        self._learnt_from.update(examples.items)
        return Examples(examples.items, [notice for notice in examples.notices if "dev_size" not in notice])

    def texts(self, data: Any, dev: list[Example]) -> Examples:
        """The texts without labels that repeat neither `dev` nor a held-out example."""
        texts = _read_texts(data, self._source.model_copy(update={"split": "unlabelled"}), self._task, self._seed)
        texts = usable_texts(texts, [*dev, *(self._held_out.items if self._held_out else [])], self._seed)
        self._learnt_from.update(texts.items)
        return texts

    def test(self, data: Any) -> Examples:
        """The examples that nothing was learnt from. The dev data itself is left whole, with a notice."""
        examples = self._read(data, "test")
        rows = repeated_rows(examples.items, self._learnt_from, "either_side" if self._task.translates else "text")
        if len(rows) > len(examples.items) - 2:
            return Examples(examples.items, [*examples.notices, *(["This is a score on dev data."] if rows else [])])
        return without_rows(examples, rows, "test examples repeat the dev data (held_out= keeps them out of it)")

    def _read(self, data: Any, split: Split) -> Examples:
        examples = read_given(data, self._task, self._source.model_copy(update={"split": split}))
        if self._task.generates:
            return examples
        named = examples if self._source.label_map else _with_model_labels(examples, data, self._labels)
        return match_labels(named, self._labels)


def read_given(data: Any, task: "Task", source: Source) -> Examples:
    """`source` holds the settings for reading, and no files."""
    data = [data] if isinstance(data, (str, os.PathLike)) else data
    if table := _table_of(data):
        return task.read(source.model_copy(update={"table": table}))
    if isinstance(data, Sequence):
        if not data:
            raise InputError("The list of examples is empty.")
        if all(isinstance(item, (str, os.PathLike)) for item in data):
            return task.read(source.model_copy(update={"files": list(map(os.fspath, data))}))
        if all(isinstance(item, Example) for item in data):
            examples = Examples([_checked(item, place, task) for place, item in enumerate(data)])
            return keep_gold(examples, source) if source.label_map else examples
    raise InputError(
        f"A {type(data).__name__} like this cannot be read as data. Give one split as a datasets.Dataset, a DataFrame "
        "with distinct column names, a file's path, or a list of dicts, of paths or of Examples."
    )


def _read_texts(data: Any, source: Source, task: "Task", seed: int) -> Examples:
    """Texts without labels: a file's path, a table, or a list of texts, of pairs or of lists of words."""
    if isinstance(data, (str, os.PathLike)):
        return read_unlabelled(source.model_copy(update={"files": [os.fspath(data)]}), task.per_token, seed)
    if table := _table_of(data):
        return read_unlabelled(source.model_copy(update={"table": table}), task.per_token, seed)
    items = []
    for place, item in enumerate(data):
        texts = item.texts if isinstance(item, Example) else item if isinstance(item, (list, tuple)) else [item]
        if not all(isinstance(text, str) for text in texts):
            raise InputError(f"unlabelled, item {place}: {item!r:.60} is no text. Give strings, or one file's path.")
        if "".join(texts).strip():
            items.append(Example(_composed(texts), (), f"text {place}"))
    if not items:
        raise InputError("unlabelled holds no text. Give some, or leave it out.")
    return Examples(items)


def _with_model_labels(examples: Examples, data: Any, names: list[str]) -> Examples:
    """Names a program's integer labels by the model's own ids. A file's numbers may be in any order, and so stay."""
    first = data[0] if isinstance(data, Sequence) and not isinstance(data, str) else data
    by_id = {str(index): name for index, name in enumerate(names)}
    is_numbered = label_origins(examples).keys() <= by_id.keys() and not any(map(str.isdecimal, names))
    if isinstance(first, (str, os.PathLike)) or not is_numbered:
        return examples
    return Examples([relabelled(item, by_id) for item in examples.items], examples.notices)


def _composed(texts: Sequence[str]) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFC", text) for text in texts)


def _checked(example: Example, place: int, task: "Task") -> Example:
    texts, labels, origin = example.texts, example.labels, example.origin or f"example {place}"
    if isinstance(texts, str) or isinstance(labels, str) or not task.fits(len(texts), len(labels)):
        raise InputError(f"{origin}: give {task.shape}, the texts and the labels each as a tuple.")
    return Example(_composed(texts), tuple(map(str, labels)), origin)


def _table_of(data: object) -> Table | None:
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
