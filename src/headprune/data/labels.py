"""Matching the labels of the data with a checkpoint's, by name and never by position."""

import re
import unicodedata
from collections import Counter

from headprune.artifacts.examples import Example, Examples
from headprune.errors import InputError, suggestion

# Spellings that differ between releases of the same data: XNLI's training files, UD 1, GLUE's RTE, SST.
ALIASES = {
    "contradictory": "contradiction",
    "contradicts": "contradiction",
    "entails": "entailment",
    "non_entailment": "not_entailment",
    "conj": "cconj",
    "pos": "positive",
    "neg": "negative",
    "neu": "neutral",
}
NUMBERED = re.compile(r"(?:label_)?(\d{1,9})")
NO_LABEL = "-"


def match_labels(examples: Examples, names: list[str]) -> Examples:
    """Rewrites each label to its spelling in `names`, the checkpoint's labels."""
    spelling = {label: _match(label, names, origin) for label, origin in label_origins(examples).items()}
    return Examples([relabelled(item, spelling) for item in examples.items], list(examples.notices))


def label_origins(examples: Examples) -> dict[str, str]:
    """Each label, with where it first occurs."""
    origins: dict[str, str] = {}
    for item in examples.items:
        for place, label in enumerate(item.labels):
            if label not in origins:
                # An example's origin is where it starts.
                origins[label] = f"{item.origin}, word {place + 1}" if place else item.origin
    return origins


def relabelled(item: Example, names: dict[str, str]) -> Example:
    labels = tuple(names[label] for label in item.labels)
    return item if labels == item.labels else Example(item.texts, labels, item.origin)


def label_names(examples: Examples) -> list[str]:
    """The sorted label set. Of several spellings of one label, the commonest stands for all."""
    counts = Counter(label.strip() for item in examples.items for label in item.labels)
    spelling: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        spelling.setdefault(_meaning(label), label)
    # Numbers sort by value, so that label 10 of 0, 1, 2... is output 10.
    numbers = sorted(filter(NUMBERED.fullmatch, spelling), key=int)
    return [spelling.pop(number) for number in numbers] + sorted(spelling.values())


def plain_label(label: str) -> str:
    """The label without what saving a file can change: case, surrounding space, 1 as 1.0, and fastText's prefix."""
    plain = unicodedata.normalize("NFKC", label).strip().casefold().removeprefix("__label__")
    return re.sub(r"^(-?\d+)\.0+$", r"\1", plain)


def _meaning(label: str) -> str:
    plain = re.sub(r"(?<=\w\w)[ -](?=\w\w)", "_", plain_label(label))
    plain = re.sub(r"(?<=[^\W\d])\.$", "", plain)  # a full stop typed after a word
    numbered = NUMBERED.fullmatch(plain)
    return numbered[1] if numbered else ALIASES.get(plain, plain)


def _match(label: str, names: list[str], origin: str) -> str:
    # The closest spelling wins, since a tag set may hold both of two aliases.
    for key in (str.strip, plain_label, _meaning):
        found = [name for name in dict.fromkeys(names) if key(name) == key(label)]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"{origin}: the label '{label}' could be any of {', '.join(found)}. Say which in data.label_map."
            )
    listed = ", ".join(names)
    is_number = _meaning(label).isdecimal()
    unnamed = all(_meaning(name).isdecimal() for name in names)
    if is_number and not unnamed:
        raise InputError(
            f"{origin}: the label '{label}' is a number, but the checkpoint's labels have names ({listed}), and data "
            f"sets number them in different orders. Name each number in data.label_map, as in {{{label}: NAME}}."
        )
    if unnamed and not is_number:
        raise InputError(
            f"{origin}: the label '{label}' is a name, but the checkpoint's outputs are only numbered ({listed}). "
            "Name the outputs in order with the top-level config key `labels`."
        )
    raise InputError(
        f"{origin}: unknown label '{label}'. {suggestion(label, names)} Rename it in data.label_map or, "
        "when fine-tuning, list the full label set under the top-level config key `labels`."
    )
