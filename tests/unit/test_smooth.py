"""The default for classifiers: smooth values, and the mask that follows from them."""

import numpy as np
import pandas as pd
import pytest
import tiny
from scipy.special import expit
from table_game import exact_values

import headprune
from headprune.artifacts.outcomes import UNPRUNED, Condition, Outcomes
from headprune.config.blocks import Bootstrap, Shapley
from headprune.evaluation.significance import summarise
from headprune.evaluation.verdict import SHIP, mask_verdict
from headprune.scoring.sampling import Sampler
from headprune.scoring.selection import Measure, best_prefix, few_counts
from headprune.scoring.slopes import smooth
from headprune.tasks.metrics import METRICS


class SigmoidGame:
    """Each head adds its effect, and noise that differs between examples, to each example's margin."""

    flops = 0

    def __init__(self, effects, examples, seed):
        random = np.random.default_rng(seed)
        self.size, self.groups, self.denominators = len(effects), np.arange(examples), np.ones(examples)
        # Centred on zero, so that noise alone neither helps nor harms.
        self.start = random.normal(0, 2, examples)
        self.effects = effects + random.normal(0, 0.3, (examples, self.size))

    def batches(self, rows):
        return [np.arange(len(rows))]

    def margins(self, rows, gates):
        return self.start[rows] + (self.effects[rows] * (gates - 1.0)).sum(-1)

    def gradients(self, rows, gates, _):
        right = expit(self.margins(rows, gates))
        return (right * (1 - right))[:, None] * self.effects[rows]

    def closing(self, heads, rows):
        return self.margins(rows, ~np.isin(np.arange(self.size), heads))


def test_the_values_are_near_those_of_the_enumerated_smooth_game():
    game = SigmoidGame(np.array([0.6, -0.5, 0.2, -0.1, 0, 0]), 200, seed=0)
    members = (np.arange(64)[:, None] >> np.arange(6)) & 1
    table = np.array([expit(game.margins(game.groups, gates)) for gates in members]).T
    found = smooth(Sampler(game, 0.5, 0), Shapley(samples=20_000))
    np.testing.assert_allclose(found["value"], exact_values(table, np.ones(200), 3), atol=0.003)


def verdict_on(effects, seed):
    dev, test = SigmoidGame(effects, 512, 2 * seed), SigmoidGame(effects, 1000, 2 * seed + 1)
    values = smooth(Sampler(dev, 0.5, seed), Shapley(samples=1024))["value"]
    candidates = values[values < 0].sort_values().index.tolist()

    def tally(masks, rows):
        return np.array([np.c_[expit(4 * dev.closing(mask, rows)), np.ones(len(rows))] for mask in masks])

    measure = Measure(dev.groups, tally, lambda sums: sums[..., 0] / sums[..., 1])
    closed, _ = best_prefix(candidates, measure, is_coarse=True)
    masks = {UNPRUNED: (), Condition("shapley", "", len(closed)): closed}
    said = {key: list((test.closing(heads, test.groups) > 0).astype(int)[:, None]) for key, heads in masks.items()}
    outcomes = Outcomes("", ["wrong", "right"], test.groups, [np.array([1])] * 1000, said, {})
    (row,) = summarise([outcomes], "accuracy", Bootstrap(resamples=200), seed).to_dict("records")
    return mask_verdict(row, 0.05, METRICS["accuracy"]).headline


@pytest.mark.slow
def test_ship_is_rare_where_no_head_harms_and_usual_where_one_does():
    shipped = np.mean([verdict_on(np.zeros(24), seed) == SHIP for seed in range(200)])
    print(f"Shipped in {shipped:.1%} of the games without a harmful head.")
    assert shipped <= 0.05
    assert np.mean([verdict_on(np.array([-0.5, *np.zeros(23)]), seed) == SHIP for seed in range(20)]) >= 0.8


@pytest.mark.parametrize(("most", "counts"), [(1, [0, 1]), (3, [0, 1, 2, 3]), (20, [0, 1, 2, 4, 8, 16, 20])])
def test_few_counts_run_from_none_to_all(most, counts):
    assert few_counts(most) == counts


@pytest.mark.parametrize("task", [tiny.TEXTS, tiny.TAGGING])
@pytest.mark.parametrize(
    ("options", "estimator", "games"),
    [
        ({}, "smooth", {"smooth_accuracy": 12}),
        ({"candidates": 3}, "screened", {"smooth_accuracy": 9, "accuracy": 3}),
        ({"estimator": "flip"}, "flip", {"accuracy": 12}),
    ],
)
def test_it_is_the_default_and_a_table_names_each_values_game(task, options, estimator, games):
    pruner = headprune.Pruner(tiny.model(task=task), tiny.tokenizer())
    scores = pruner.score(tiny.examples(8, task), samples=16, **options)
    assert scores.about["estimator"] == estimator
    assert scores.table["game"].value_counts().to_dict() == games


@pytest.mark.parametrize(("source", "is_closed"), [("slope", True), ("exact", False)])
def test_a_smooth_value_needs_no_negative_bound(source, is_closed):
    model = tiny.planted_model((1, 2))
    dev = tiny.harmed_by((1, 2), model, 80)
    value = np.full(12, 0.01)
    value[[6, 3]] = -0.03, -0.02
    table = pd.DataFrame({"value": value, "upper": value + 0.05, "source": source})
    scores = headprune.HeadScores.of(table, tiny.game(model, dev).identity, "shapley", {})
    mask = headprune.Pruner(model, tiny.tokenizer()).select(scores, dev)
    np.testing.assert_array_equal(mask.gates, tiny.gates_with(*[(1, 2)] * is_closed))
