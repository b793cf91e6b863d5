"""Each example's gold label: data.label_map is applied, and examples without one class are dropped or refused."""

import re

from headprune.artifacts.examples import Examples
from headprune.config.data import Source
from headprune.data.hub import source_name
from headprune.data.labels import NO_LABEL, label_origins, plain_label, relabelled
from headprune.data.spans import is_span_list
from headprune.data.table import Table
from headprune.errors import InputError

# How MultiNLI and SNLI mark a pair on which the annotators did not agree.
NO_GOLD = (NO_LABEL, "-1")
MAX_GRADES = 10
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_ITEM = r"""'[^']*'|"[^"]*"|[\d.]+"""
_PRINTED_LIST = re.compile(rf"\[\s*((?>{_ITEM})[\s,]*)*\]")
_ONE_LABEL = "Multi-label data is not supported: keep one label for each text."


def keep_gold(examples: Examples, source: Source, may_be_tag: bool = False) -> Examples:
    """The renamed examples that have a label. With `may_be_tag`, a mark among a sentence's tags is ambiguous."""
    renames = {plain_label(old): new for old, new in source.label_map.items()}
    origins = label_origins(examples)
    # On a scale from -2 to 2, -1 is a grade like the others.
    marks = (NO_LABEL,) if "-2" in map(plain_label, origins) and "-1" not in renames.values() else NO_GOLD
    gold: dict[str, str] = {}
    for label, origin in origins.items():
        if min(label) < " ":
            raise InputError(f"{origin}: the label {label[:60]!r} holds a control character. Correct the row.")
        new = source.label_map.get(label, renames.get(plain_label(label)))
        # Mapping a mark to itself declares it a class.
        if plain_label(new or label) not in marks or (new and plain_label(new) == plain_label(label)):
            gold[label] = new or label
    kept = [relabelled(item, gold) for item in examples.items if gold.keys() >= set(item.labels)]
    skipped = [item for item in examples.items if not gold.keys() >= set(item.labels)]
    if not skipped:
        return Examples(kept, examples.notices)
    first = next((item for item in skipped if gold.keys() & set(item.labels)), skipped[0])
    label = next(label for label in first.labels if label not in gold)
    mark = plain_label(label)
    others = set(map(plain_label, gold.values()))
    is_polarity = others in ({"1"}, {"0", "1"}, {"+1"}, {"0", "+1"}) if mark == "-1" else "+" in others
    # SNLI and MultiNLI mark under 2% of their pairs.
    is_common = mark == "-1" and len(skipped) > max(4, len(examples.items) / 10) and any(map(str.isdecimal, others))
    is_tag = may_be_tag and bool(gold.keys() & set(first.labels))
    if ((is_polarity and len(first.texts) == 1) or is_common or is_tag) and mark not in renames:
        raise InputError(
            f"{origins[label]}: '{mark}' may be {'a tag' if is_tag else 'the negative class'}, or mark a row without "
            f"a label. In data.label_map, write {{'{mark}': NAME}} to keep such examples or "
            f"{{'{mark}': '{NO_GOLD[mark == NO_LABEL]}'}} to skip them."
        )
    notice = (
        f"Skipped {len(skipped)} of {len(examples.items)} examples that have no gold label, "
        f"the first at {skipped[0].origin}. If '{mark}' is a class, name it in data.label_map."
    )
    if not kept:
        raise InputError(f"{source_name(source)}: has no labelled examples. {notice} Or change data.{source.split}.")
    return Examples(kept, [*examples.notices, notice])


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
