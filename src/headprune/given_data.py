"""Whatever a program hands the API as data, read as the workflow reads its files."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from headprune.artifacts.examples import Example, Examples
from headprune.artifacts.files import StrPath
from headprune.config.data import Source
from headprune.data.gold import keep_gold
from headprune.data.in_memory import table_of
from headprune.errors import InputError
from headprune.tasks.task import Task

if TYPE_CHECKING:
    import datasets
    import pandas as pd

Data: TypeAlias = (
    "StrPath | Sequence[StrPath] | Sequence[Example] | Sequence[Mapping[str, Any]] | pd.DataFrame | datasets.Dataset"
)


def read_given(data: Any, task: Task, source: Source) -> Examples:
    """`source` holds the settings for reading, and no files."""
    data = [data] if isinstance(data, (str, os.PathLike)) else data
    if table := table_of(data):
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


def _checked(example: Example, place: int, task: Task) -> Example:
    texts, labels, origin = example.texts, example.labels, example.origin or f"example {place}"
    if isinstance(texts, str) or isinstance(labels, str) or not task.fits(len(texts), len(labels)):
        raise InputError(f"{origin}: give {task.shape}, the texts and the labels each as a tuple.")
    return Example(tuple(texts), tuple(map(str, labels)), origin)
