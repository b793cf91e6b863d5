"""One class for each text. Several labels, or a score, would otherwise be learnt as a class of their own."""

import re

from headprune.artifacts.examples import Examples
from headprune.config.data import Source
from headprune.data.labels import NO_LABEL, label_origins, plain_label
from headprune.data.spans import is_span_list
from headprune.data.table import Table
from headprune.errors import InputError

MAX_GRADES = 10
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_ITEM = r"""'[^']*'|"[^"]*"|[\d.]+"""
_PRINTED_LIST = re.compile(rf"\[\s*((?>{_ITEM})[\s,]*)*\]")
_ONE_LABEL = "Multi-label data is not supported: keep one label for each text."


def class_of(table: Table, number: int) -> str:
    """The row's label, which may stand alone in a list. An empty list is no gold label."""
    cell = table.cell(number, "label")
    if is_span_list(cell):
        raise InputError(
            f"{table.origin(number)}: the label is a list of spans or records. For entities, set task: "
            "token_classification. Otherwise name a column of classes in data.format.columns.label."
        )
    if isinstance(cell, str) and _PRINTED_LIST.fullmatch(cell.strip()):
        cell = [item.strip("'\"") for item in re.findall(_ITEM, cell)]
    if not isinstance(cell, list):
        return table.text(number, "label")
    if len(cell) > 1:
        raise InputError(f"{table.origin(number)}: has {len(cell)} labels, {str(cell)[:60]}. {_ONE_LABEL}")
    return table.clean(number, "label", cell[0]) if cell else NO_LABEL


def check_classes(examples: Examples, source: Source) -> None:
    """Refuses scores and joined labels. What data.label_map gives is a class in any case."""
    origins = label_origins(examples)
    known = set(map(plain_label, origins))
    numbers = {label for label in known if _NUMBER.fullmatch(label.replace(",", "."))}
    # Half stars are classes, and so are a few codes such as 1.2 that come again and again.
    is_scale = len(numbers) > min(MAX_GRADES, len(examples.items) / 2) and len(numbers) > len(known) / 2
    is_half_stars = all(re.fullmatch(r"[0-5](,[05])?", label) for label in known)
    declared = set(source.label_map.values())
    for label in (label for label in origins if label not in declared):
        plain = plain_label(label)
        start = f"{origins[label]}: the label '{label[:60]}'"
        cure = "If it is one class, map it to itself in data.label_map."
        scores = "Regression is not supported: group the scores into classes."
        if is_scale and _NUMBER.fullmatch(plain) and float(plain) % 0.5:
            raise InputError(f"{start} is a score, one of {len(numbers)} different numbers. {scores} {cure}")
        if _is_joined(plain, known) and not is_half_stars:
            if plain in numbers:
                raise InputError(f"{start} is two labels, or has a decimal comma. {_ONE_LABEL} {scores} {cure}")
            raise InputError(f"{start} joins several labels. {_ONE_LABEL} {cure}")


def _is_joined(label: str, known: set[str]) -> bool:
    """Whether its parts are all numbers, or all labels on their own. Those of `C#` and `Arts, crafts` are not."""
    if re.fullmatch(r"\d+(\s*[#,;| ]\s*\d+)+", label):
        return True
    splits = ([part.strip() for part in label.split(mark)] for mark in "#,;|+ ")
    return any(len(set(parts)) > 1 and known.issuperset(parts) for parts in splits)
