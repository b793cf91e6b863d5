"""Applying data.label_map, and dropping the examples that have no gold label."""

from dataclasses import replace

from headprune.artifacts.examples import Example, Examples
from headprune.data.labels import NO_LABEL, plain_label
from headprune.errors import InputError

# How MultiNLI and SNLI mark a pair on which the annotators did not agree.
NO_GOLD = (NO_LABEL, "-1")


def keep_gold(examples: Examples, label_map: dict[str, str]) -> Examples:
    renames = {plain_label(old): new for old, new in label_map.items()}
    gold: dict[str, str | None] = {}
    kept: list[Example] = []
    skipped: list[Example] = []
    for item in examples.items:
        for label in item.labels:
            if label not in gold:
                _check_label(label, item.origin)
                gold[label] = _gold_label(label, label_map.get(label, renames.get(plain_label(label))))
        labels = tuple(new for label in item.labels if (new := gold[label]) is not None)
        if len(labels) < len(item.labels):
            skipped.append(item)
        else:
            kept.append(item if labels == item.labels else replace(item, labels=labels))
    if not skipped:
        return Examples(kept, examples.notices)
    first = skipped[0]
    mark = plain_label(next(label for label in first.labels if gold[label] is None))
    others = {plain_label(label) for label in gold.values() if label is not None}
    is_polarity = others in ({"1"}, {"0", "1"}, {"+1"}, {"0", "+1"}) if mark == "-1" else "+" in others
    if is_polarity and len(first.texts) == 1 and mark not in renames:
        raise InputError(
            f"{first.origin}: '{mark}' may be the negative class, or mark a row without a label. In data.label_map, "
            f"write {{'{mark}': NAME}} to keep such rows or {{'{mark}': '{NO_GOLD[mark == NO_LABEL]}'}} to skip them."
        )
    notice = (
        f"Skipped {len(skipped)} of {len(examples.items)} examples that have no gold label, the first at "
        f"{first.origin}. If '{mark}' is a class, name it in data.label_map."
    )
    return Examples(kept, [*examples.notices, notice])


def _gold_label(label: str, renamed: str | None) -> str | None:
    # Mapping a mark to itself declares it a class.
    if renamed is not None and plain_label(renamed) == plain_label(label):
        return renamed
    label = label if renamed is None else renamed
    return None if plain_label(label) in NO_GOLD else label


def _check_label(label: str, origin: str) -> None:
    if any(character < " " for character in label):
        raise InputError(
            f"{origin}: the label {label[:60]!r} holds a control character. Correct the row, or check "
            "data.format.delimiter and data.format.quoting."
        )
