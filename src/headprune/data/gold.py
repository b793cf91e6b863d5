"""Applying data.label_map, and dropping the examples that have no gold label."""

from headprune.artifacts.examples import Examples
from headprune.config.data import Source
from headprune.data.hub import source_name
from headprune.data.labels import NO_LABEL, label_origins, plain_label, relabelled
from headprune.errors import InputError

# How MultiNLI and SNLI mark a pair on which the annotators did not agree.
NO_GOLD = (NO_LABEL, "-1")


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
