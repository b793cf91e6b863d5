"""Chooses among a language's options, on dev examples that they were not fitted to."""

from collections.abc import Collection, Sequence

import numpy as np

from headprune.artifacts.choices import Choice, DevAnswers, DevScore
from headprune.artifacts.outcomes import UNPRUNED
from headprune.config.options import Bootstrap
from headprune.evaluation.significance import paired_bootstrap
from headprune.methods.table import METHODS, method_of
from headprune.metrics.table import METRICS

# The intervals that reach one standard error, and 1.645 of them, to each side.
ONE_ERROR, _ONE_SIDED_95 = 0.3173, 0.1
_RESAMPLES = 2000


class _Comparer:
    def __init__(self, answers: Sequence[DevAnswers], metric: str, seed: int) -> None:
        first, self._metric, self._seed = answers[0], METRICS[metric], seed
        self._groups = np.array(first.groups)
        self.tallies = {
            option: {
                row: self._metric.tally(np.array(said, int), np.array(first.gold[row], int), first.labels)
                for row, said in by_row.items()
            }
            for each in answers
            for option, by_row in each.predicted.items()
            if by_row
        }

    def gain(self, option: str, over: str, alpha: float, rows: Collection[int] | None = None) -> dict[str, float]:
        """On `rows`, or on all that both have answered."""
        shared = sorted(rows or self.tallies[option].keys() & self.tallies[over].keys())
        pairs = np.array([[self.tallies[over][row], self.tallies[option][row]] for row in shared], dtype=float)
        options = Bootstrap(resamples=_RESAMPLES, alpha=alpha)
        return paired_bootstrap(pairs, self._groups[shared], self._metric.score, options, self._seed)


def choose(answers: Sequence[DevAnswers], budgets: dict[str, float], metric: str, alpha: float, seed: int) -> Choice:
    """The simplest option that no other beats by more than a standard error, on the examples that neither has seen.

    `budgets` has the compact models' shares of the FLOPs. A Shapley mask has seen every dev example.
    Its gain is therefore counted at its lower 95% bound.
    """
    compare, unpruned = _Comparer(answers, metric, seed), UNPRUNED.method
    options = sorted(
        compare.tallies, key=lambda option: (METHODS[method_of(option)].complexity, budgets.get(option, 1))
    )
    optimism = dict.fromkeys(options, 0.0)
    for option in options:
        if "shapley" in (option, METHODS[method_of(option)].builds_on):
            own = compare.gain("shapley", unpruned, _ONE_SIDED_95)
            optimism[option] = max(own["delta"] - own["ci_low"], 0)

    def beats(one: str, other: str) -> bool:
        return compare.gain(one, other, ONE_ERROR)["ci_low"] > optimism[one] - optimism[other]

    common = set.intersection(*(set(by_row) for by_row in compare.tallies.values()))
    scores = {
        option: DevScore(
            score=compare.gain(option, unpruned, alpha, common)["score"] - optimism[option],
            highest_gain=compare.gain(option, unpruned, alpha)["ci_high"] - optimism[option],
        )
        for option in options
    }
    unbeaten = (option for option in options if not any(beats(other, option) for other in options if other != option))
    # Comparisons on different examples can run in a circle.
    chosen = next(unbeaten, max(options, key=lambda option: scores[option].score))
    return Choice(chosen=chosen, examples=len(common), options=scores)
