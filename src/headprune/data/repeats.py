"""Finds examples that repeat others, so that nothing is fitted to what it will be tested on."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal

from headprune.artifacts.examples import Example, Examples
from headprune.errors import InputError

# What two examples must share: all their text, their premise or paragraph, or either side of a translation.
Match = Literal["text", "group", "either_side"]


def spelling(texts: Sequence[str]) -> str:
    """The texts without case, spaces and punctuation, in which two copies of a sentence often differ."""
    joined = unicodedata.normalize("NFKC", "".join(texts)).casefold()
    return "".join(char for char in joined if unicodedata.category(char)[0] not in "PZC") or joined


def repeated_rows(examples: Sequence[Example], others: Iterable[Example], match: Match = "text") -> set[int]:
    """The rows of `examples` that repeat one of `others`."""

    def keys(example: Example) -> list[str]:
        if match == "either_side":
            return [spelling(example.texts), spelling(example.labels)]
        return [spelling(example.group if match == "group" else example.texts)]

    known = {key for example in others for key in keys(example)}
    return {row for row, example in enumerate(examples) if known and not known.isdisjoint(keys(example))}


def without_rows(examples: Examples, rows: set[int], reason: str) -> Examples:
    """The other examples, and a notice with the count. `reason` is as in "dev examples repeat the test data"."""
    if not rows:
        return examples
    kept = [item for row, item in enumerate(examples.items) if row not in rows]
    count = f"{len(rows)} of {len(examples.items)} {reason}"
    if len(kept) < 2:
        raise InputError(
            f"{examples.items[0].origin}: {count}, so too few are left. Give separate data for each split. If there is "
            "only one labelled file, make it data.test and set data.dev_from_test: true."
        )
    return Examples(kept, [*examples.notices, f"{count}, and are left out."])
