"""Each method's mean gain in accuracy over the languages, for test sets that are translations of each other.

Such sets err together, so the bootstrap draws a premise in all languages at once.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import stats

from headprune.artifacts.outcomes import UNPRUNED, Outcomes


def gains(outcomes: Outcomes) -> dict[str, np.ndarray]:
    """For each method and example: 1 where it mends the answer, and -1 where it breaks it."""
    gold = np.concatenate(outcomes.gold)
    right = {condition: 1.0 * (np.concatenate(answers) == gold) for condition, answers in outcomes.predicted.items()}
    return {condition.method: each - right[UNPRUNED] for condition, each in right.items() if condition != UNPRUNED}


def main(files: list[Path], over: str | None) -> None:
    languages = [Outcomes.load(file) for file in files]
    first = languages[0]
    assert all(np.array_equal(each.gold, first.gold) for each in languages), "The test sets are not parallel."
    by_method = defaultdict(list)
    for found in map(gains, languages):
        for method, each in found.items():
            by_method[method].append(each - (found[over] if over else 0))
    _, premises = np.unique(first.groups, return_inverse=True)
    for method, rows in by_method.items():
        if method == over:
            continue
        points = 100 * np.mean(rows, axis=0)
        low, high = stats.bootstrap(
            (np.bincount(premises, points), np.bincount(premises)),
            lambda sums, counts, axis: sums.sum(axis) / counts.sum(axis),
            paired=True,
            method="percentile",
            rng=np.random.default_rng(0),
        ).confidence_interval
        print(f"{method}: {points.mean():+.2f} ({low:+.2f} to {high:+.2f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="the outcomes of a text classifier, one file per language")
    parser.add_argument("--over", help="a method to compare with, instead of the unpruned model")
    main(**vars(parser.parse_args()))
