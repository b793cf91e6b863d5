"""Seeded subsets. The rows depend only on the seed and the row count, so parallel data gives the same rows."""

from collections import defaultdict

from headprune.artifacts.examples import Examples
from headprune.errors import InputError
from headprune.runtime.streams import Stream


def dev_subset(examples: Examples, size: int, seed: int) -> Examples:
    """`size` examples in random order, or all of them if they are fewer."""
    total = len(examples.items)
    if total < 2:
        raise InputError(f"{examples.items[0].origin} is the only dev example. Scoring heads needs many; add more.")
    notice = f"The dev data has {total} examples, fewer than dev_size ({size}), and is used whole."
    return _pick(examples, _shuffled(total, seed)[:size], [notice] if total < size else [])


def capped(examples: Examples, size: int | None, seed: int) -> Examples:
    """At most `size` random examples, in their own order."""
    total = len(examples.items)
    if size is None or size >= total:
        return examples
    notice = f"The test uses {size} of {total} examples (test_size)."
    return _pick(examples, sorted(_shuffled(total, seed + 1)[:size]), [notice])


def mixed(languages: list[Examples]) -> Examples:
    """As many examples as one language has, taken from each in turn. Of parallel data, no row comes twice."""
    return Examples([item for turn, each in enumerate(languages) for item in each.items[turn :: len(languages)]])


def carve(examples: Examples, size: int, seed: int) -> tuple[Examples, Examples]:
    """Split test data into `size` scoring examples and the rest, so that no premise is on both sides."""
    items = examples.items
    members = defaultdict(list)
    for row, item in enumerate(items):
        members[item.group].append(row)
    taken: list[int] = []
    for row in _shuffled(len(items), seed):
        if len(taken) < size:
            taken += members.pop(items[row].group, [])
    rest = sorted(row for rows in members.values() for row in rows)
    if len(members) < 2:
        raise InputError(
            f"data.dev_from_test: after {size} scoring examples, too few of the {len(items)} that start at "
            f"{items[0].origin} are left to test on. Lower dev_size."
        )
    notice = f"{len(taken)} test examples are set aside for scoring, and {len(rest)} are left to test on."
    return _pick(examples, taken[:size], []), _pick(examples, rest, [notice])


def _shuffled(count: int, seed: int) -> list[int]:
    return Stream.EXAMPLE_ORDER.random(seed).permutation(count).tolist()


def _pick(examples: Examples, rows: list[int], notices: list[str]) -> Examples:
    return Examples([examples.items[row] for row in rows], examples.notices + notices)
