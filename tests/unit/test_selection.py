import numpy as np
import pandas as pd
import pytest
from scipy import stats

from headprune.artifacts.heads import Layout, ModelIdentity
from headprune.artifacts.scores import HeadScores
from headprune.config.blocks import Selection
from headprune.errors import InputError
from headprune.scoring.chance import random_scores
from headprune.scoring.lowest import lowest
from headprune.scoring.selection import Measure, best_prefix, select

MODEL = ModelIdentity("tiny", "bert", Layout((("encoder", 2),), 3), ("0",))
COLUMNS = {
    "value": [-0.02, -0.09, -0.05, -0.01, 0.04, -0.03],
    "upper": [-0.01, -0.08, -0.04, 0.01, 0.05, -0.02],
    "upper_fixed": [-0.015, -0.085, -0.045, -0.001, 0.045, 0.0],
    "source": ["exact", "screen", "exact", "exact", "exact", "exact"],
}
SCORES = HeadScores.of(pd.DataFrame(COLUMNS), MODEL, "shapley", {})


def closed(mask):
    return np.flatnonzero(mask.gates == 0).tolist()


@pytest.mark.parametrize(
    ("options", "heads"),
    [
        ({"rule": "negative_upper"}, [0, 2, 5]),
        ({"rule": "negative_value"}, [0, 2, 3, 5]),
        ({"rule": "fixed_dev"}, [0, 2, 3]),
        ({"count": 2}, [2, 5]),
        ({"count": 0}, []),
        ({"fraction": 0.5}, [0, 2, 5]),
    ],
)
def test_rules_never_close_a_head_that_was_only_screened(options, heads):
    assert closed(select(SCORES, Selection(**options), None, "accuracy")) == heads


def measure_of(accuracy, examples=512, noise=0.0):
    """Each example scores `accuracy` of the closed heads and its row, plus noise. Also gives the list of runs."""
    runs = []

    def tally(masks, rows):
        runs.extend((mask, row) for mask in masks for row in rows)
        luck = [np.random.default_rng([0, *mask, len(mask)]).normal(0, noise, examples) for mask in masks]
        return np.array(
            [[(accuracy(mask, row) + own[row], 1) for row in rows] for mask, own in zip(masks, luck, strict=True)]
        )

    return Measure(np.arange(examples), tally, lambda sums: sums[..., 0] / sums[..., 1]), runs


@pytest.mark.parametrize(("dev", "heads"), [([5, 6, 8, 7], (2, 5)), ([5, 4, 4, 5], ()), ([5, 7, 7, 7], (2,))])
def test_the_default_keeps_the_shortest_best_prefix(dev, heads):
    assert best_prefix([2, 5, 0], measure_of(lambda mask, _: dev[len(mask)])[0])[0] == heads


def test_racing_finds_the_prefix_that_full_scoring_does_in_fewer_runs():
    def accuracy(mask, _):
        return -0.005 * (len(mask) - 14) ** 2

    prefixes = [tuple(range(count)) for count in range(21)]
    full, (measure, runs) = measure_of(accuracy, noise=0.1)[0], measure_of(accuracy, noise=0.1)
    best, scores = best_prefix(list(range(20)), measure)
    exact = full.compare(prefixes, np.arange(512))[0]
    assert best == prefixes[exact.argmax()]
    assert len(best) in scores and 0 not in scores
    assert len(set(runs)) == len(runs) < 0.5 * 21 * 512


@pytest.mark.parametrize("peak", [0, 2, 24])
def test_a_coarse_race_finds_the_peak_in_five_passes(peak):
    measure, runs = measure_of(lambda mask, _: -0.05 * abs(np.log((len(mask) + 1) / (peak + 1))), noise=0.05)
    assert len(best_prefix(list(range(60)), measure, is_coarse=True)[0]) == peak
    assert len(runs) <= 5 * 512


def test_a_race_on_few_examples_keeps_its_four_rounds_at_half_the_cost():
    def runs_with(most):
        measure, runs = measure_of(lambda mask, _: 0.2 * bool(mask), noise=0.05)
        assert best_prefix(list(range(60)), measure, is_coarse=True, most_examples=most)[0]
        return runs

    assert len({row for _, row in runs_with(256)}) == 256
    assert len(runs_with(256)) <= 0.55 * len(runs_with(None))


def test_a_differences_error_is_the_paired_standard_error():
    measure, rows = measure_of(lambda mask, row: row % 7, examples=50, noise=1)[0], np.arange(50)
    one, other = measure._tally([(), (1,)], rows)[..., 0]
    assert measure.compare([(), (1,)], rows)[1][0, 1] == pytest.approx(stats.sem(one - other))


@pytest.mark.parametrize(("count", "cure"), [(6, "shapley.candidates to 6"), (7, "has 6 heads")])
def test_too_large_a_count_names_the_cure(count, cure):
    with pytest.raises(InputError, match=cure):
        select(SCORES, Selection(count=count), None, "accuracy")


def test_random_masks_differ_and_have_the_same_size():
    mask = lowest(random_scores(MODEL, 0, draws=10), 3)
    draws = np.array([mask.gates, *mask.replicates]).reshape(10, -1)
    assert (draws == 0).sum(1).tolist() == [3] * 10
    assert len(np.unique(draws, axis=0)) > 4
