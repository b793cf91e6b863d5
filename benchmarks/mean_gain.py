"""Each method's mean gain in accuracy over the languages, for test sets that are translations of each other.

Such sets err together, so the bootstrap draws a premise in all languages at once.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from headprune.artifacts.outcomes import UNPRUNED, Outcomes
from headprune.config.blocks import Bootstrap
from headprune.evaluation.significance import paired_bootstrap
from headprune.tasks.metrics import METRICS

ACCURACY = METRICS["accuracy"]


def main(files: list[Path], over: str) -> None:
    languages = [Outcomes.load(file) for file in files]
    first = languages[0]
    assert all(np.array_equal(each.gold, first.gold) for each in languages), "The test sets are not parallel."
    by_method = defaultdict(list)
    for each in languages:
        for condition, answers in each.predicted.items():
            by_method[condition.method].append(ACCURACY.tallies(answers, each.gold, each.labels))
    tallies = {method: np.mean(found, axis=0) for method, found in by_method.items()}
    for method, own in tallies.items():
        if method not in (over, UNPRUNED.method):
            pairs = np.stack([tallies[over], own], axis=1)
            gain = paired_bootstrap(pairs, first.groups, ACCURACY.score, Bootstrap(), seed=0)
            delta, low, high = (100 * gain[key] for key in ("delta", "ci_low", "ci_high"))
            print(f"{method}: {delta:+.2f} ({low:+.2f} to {high:+.2f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="the outcomes of a text classifier, one file per language")
    parser.add_argument("--over", default=UNPRUNED.method, help="the method to compare with")
    main(**vars(parser.parse_args()))
