"""Applying data.label_map, and dropping the examples that have no gold label."""

from headprune.artifacts.examples import Examples
from headprune.config.data import Source
from headprune.data.hub import source_name
from headprune.data.labels import NO_LABEL, label_origins, plain_label, relabelled
from headprune.errors import InputError

# How MultiNLI and SNLI mark a pair on which the annotators did not agree.
NO_GOLD = (NO_LABEL, "-1")


def keep_gold(examples: Examples, source: Source) -> Examples:
    renames = {plain_label(old): new for old, new in source.label_map.items()}
    gold: dict[str, str] = {}
    for label, origin in label_origins(examples).items():
        if min(label) < " ":
            raise InputError(f"{origin}: the label {label[:60]!r} holds a control character. Correct the row.")
        new = source.label_map.get(label, renames.get(plain_label(label)))
        # Mapping a mark to itself declares it a class.
        if plain_label(new or label) not in NO_GOLD or (new and plain_label(new) == plain_label(label)):
            gold[label] = new or label
    kept = [relabelled(item, gold) for item in examples.items if gold.keys() >= set(item.labels)]
    first = next((item for item in examples.items if not gold.keys() >= set(item.labels)), None)
    if first is None:
        return Examples(kept, examples.notices)
    mark = plain_label(next(label for label in first.labels if label not in gold))
    others = set(map(plain_label, gold.values()))
    is_polarity = others in ({"1"}, {"0", "1"}, {"+1"}, {"0", "+1"}) if mark == "-1" else "+" in others
    if is_polarity and len(first.texts) == 1 and mark not in renames:
        raise InputError(
            f"{first.origin}: '{mark}' may be the negative class, or mark a row without a label. In data.label_map, "
            f"write {{'{mark}': NAME}} to keep such rows or {{'{mark}': '{NO_GOLD[mark == NO_LABEL]}'}} to skip them."
        )
    notice = (
        f"Skipped {len(examples.items) - len(kept)} of {len(examples.items)} examples that have no gold label, "
        f"the first at {first.origin}. If '{mark}' is a class, name it in data.label_map."
    )
    if not kept:
        raise InputError(f"{source_name(source)}: has no labelled examples. {notice} Or change data.{source.split}.")
    return Examples(kept, [*examples.notices, notice])
