"""Seeded subsets and folds. Their rows follow from the seed and the row count, so parallel data stays aligned."""

from collections import Counter, defaultdict

import numpy as np

from headprune.artifacts.examples import Example, Examples
from headprune.data.repeats import repeated_rows, spelling, without_rows
from headprune.errors import InputError
from headprune.streams import Stream

FOLDS = 4


def dev_subset(
    examples: Examples,
    size: int,
    seed: int,
    *,
    test: Examples | None = None,
    translates: bool = False,
    every_label: bool = False,
) -> Examples:
    """`size` examples in random order, or all of them if they are fewer.

    None repeats an example of `test`. With `every_label`, they hold each label that the others have.
    """
    items = examples.items
    if len(items) < 2:
        raise InputError(f"{items[0].origin} is the only dev example. Scoring heads needs many; add more.")
    barred = _rows_in_test(items, test.items, translates) if test else set()
    notices = without_rows(examples, barred, "dev examples repeat the test data").notices
    order = _shuffled(len(items), seed)
    spare = [row for row in reversed(order[size:]) if row not in barred]
    # A spare row takes a barred one's place, so that the rest stay aligned with parallel languages.
    rows = [spare.pop() if row in barred else row for row in order[:size] if spare or row not in barred]
    if every_label:
        rows = _with_every_label(items, rows, spare[::-1])
    if len(rows) < size:
        notices = [*notices, f"The dev data has {len(rows)} examples, fewer than dev_size ({size}), and is used whole."]
    return Examples([items[row] for row in rows], notices)


def _rows_in_test(dev: list[Example], test: list[Example], translates: bool) -> set[int]:
    rows = repeated_rows(dev, test, "either_side" if translates else "group")
    # A first text that most pairs share is a topic or a prompt, and no leak.
    return rows if translates or len(rows) <= len(dev) / 2 else repeated_rows(dev, test)


def _with_every_label(items: list[Example], rows: list[int], spare: list[int]) -> list[int]:
    """Swaps in the first `spare` row with each missing label, for the last row whose labels others have too."""
    rows = list(rows)
    counts = Counter(label for row in rows for label in set(items[row].labels))
    for row in spare:
        labels = set(items[row].labels)
        if labels <= counts.keys():
            continue
        counts.update(labels)
        for place in reversed(range(len(rows))):
            if all(counts[label] > 1 for label in items[rows[place]].labels):
                counts.subtract(set(items[rows[place]].labels))
                rows[place] = row
                break
        else:
            rows.append(row)
    return rows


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


def carve(examples: Examples, size: int, seed: int, every_label: bool = False) -> tuple[Examples, Examples]:
    """Split test data into `size` scoring examples and the rest, so that no text or premise is on both sides."""
    items = examples.items
    groups = [spelling(item.group) for item in items]
    members = defaultdict(list)
    for row, group in enumerate(groups):
        members[group].append(row)
    order = [member for row in _shuffled(len(items), seed) for member in members.pop(groups[row], [])]
    taken = _with_every_label(items, order[:size], order[size:]) if every_label else order[:size]
    used = {groups[row] for row in taken}
    rest = [row for row, group in enumerate(groups) if group not in used]
    if len(set(groups) - used) < 2:
        raise InputError(
            f"data.dev_from_test: after {size} scoring examples, too few of the {len(items)} that start at "
            f"{items[0].origin} are left to test on. Lower dev_size."
        )
    notice = f"{len(items) - len(rest)} test examples are set aside for scoring, and {len(rest)} are left to test on."
    return _pick(examples, taken, []), _pick(examples, rest, [notice])


def _shuffled(count: int, seed: int) -> list[int]:
    return Stream.EXAMPLE_ORDER.random(seed).permutation(count).tolist()


def _pick(examples: Examples, rows: list[int], notices: list[str]) -> Examples:
    return Examples([examples.items[row] for row in rows], examples.notices + notices)


def split_questions(
    dev: Examples | None, test: Examples, scored: Examples, training_size: int, seed: int
) -> tuple[Examples, Examples]:
    """Training and held-out questions. No held-out one is on a paragraph that was trained on or used to score heads."""
    training, rest = (dev_subset(dev, training_size, seed), test) if dev else carve(test, training_size, seed)
    used = {item.texts[0] for item in (*training.items, *scored.items)}
    # Shuffled, so that an experiment can take the first few.
    held_out = [item for item in dev_subset(rest, len(rest.items), seed + 1).items if item.texts[0] not in used]
    if len(held_out) < 2:
        raise InputError(
            f"{test.items[0].origin}: no questions are left to test on. "
            "Lower dev_size or lahis.soft_mask_training.questions."
        )
    return training, Examples(held_out, rest.notices)


def folds_of(groups: np.ndarray, seed: int) -> np.ndarray:
    """A fold for each example. The examples of a group, such as a premise's, share theirs."""
    return Stream.FOLDS.random(seed).permutation(groups.max() + 1)[groups] % FOLDS


def hold_out(groups: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows to train on and the rows of the first fold, for an option that costs too much to fit once per fold."""
    folds = folds_of(groups, seed)
    if not folds.any():
        raise InputError("All dev examples share one text or premise, so none can be held out. Add more.")
    return np.flatnonzero(folds), np.flatnonzero(folds == 0)
