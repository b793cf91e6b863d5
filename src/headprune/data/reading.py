"""From a source to its examples."""

import csv
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from headprune.artifacts.examples import Example, Examples
from headprune.config.data import Source, TaskName
from headprune.errors import InputError


def read_examples(source: Source, task: TaskName) -> Examples:
    """Every example of the source, in order."""
    read = _sentences if task == "token_classification" else _texts
    items = [item for file in source.files for item in read(Path(file))]
    if not items:
        raise InputError(f"{', '.join(source.files)}: no examples. Check data.{source.split}.")
    return Examples(items)


def _sentences(path: Path) -> Iterator[Example]:
    lines = enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1)
    for filled, block in groupby(lines, key=lambda line: bool(line[1].strip())):
        if filled:
            rows = [(number, line.split("\t")) for number, line in block]
            if path.suffix == ".conllu":
                rows = [(number, [cells[1], cells[3]]) for number, cells in rows if cells[0].isdigit()]
            words, tags = zip(*((word.strip(), tag.strip()) for _, (word, tag) in rows), strict=True)
            yield Example(words, tags, f"{path.name}, line {rows[0][0]}")


def _texts(path: Path) -> Iterator[Example]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(enumerate(csv.reader(file, delimiter="\t"), 1))
    columns = list(range(len(rows[0][1])))
    if "gold_label" in (header := rows[0][1]):
        columns = [header.index(name) for name in ("sentence1", "sentence2", "gold_label")]
        rows = rows[1:]
    for number, cells in rows:
        *texts, label = (cells[column].strip() for column in columns)
        yield Example(tuple(texts), (label,), f"{path.name}, line {number}")
