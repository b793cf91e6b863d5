from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from headprune.artifacts.examples import Example, Examples
from headprune.artifacts.heads import Layout, ModelIdentity
from headprune.artifacts.scores import HeadScores
from headprune.data.subsets import mixed
from headprune.scoring.intervals import clustered_ratio
from headprune.scoring.pooling import pooled, shrunk

HEADS, EXAMPLES = 400, 200
MODEL = ModelIdentity("tiny", "bert", Layout((("encoder", 20),), 20), ("0",))


def scores_of(marginals):
    """From one language's marginals [examples, heads]."""
    estimate = clustered_ratio(marginals, np.ones_like(marginals), np.arange(len(marginals)), 0)
    table = estimate.columns(len(marginals), "exact").drop(columns="shares")
    return replace(HeadScores.of(table, MODEL, "shapley", {}), shares=estimate.shares.T)


def translated(truth, common):
    """Marginals [languages, examples, heads]. `common` is the noise that an example has in every language."""
    random = np.random.default_rng(0)
    own = random.normal(0, 0.1, (len(truth), EXAMPLES, HEADS))
    return truth[:, None] + own + random.normal(0, common, (EXAMPLES, HEADS))


def half_width(scores):
    return (scores.table["upper"] - scores.values).to_numpy()


@pytest.mark.parametrize("common", [0, 0.2])
def test_the_pooled_error_treats_an_examples_translations_as_one(common):
    marginals = translated(np.zeros((6, HEADS)), common)
    found = pooled([scores_of(each) for each in marginals])
    np.testing.assert_allclose(found.values, marginals.mean((0, 1)), atol=1e-12)
    np.testing.assert_allclose(half_width(found), 1.645 * stats.sem(marginals.mean(0)), rtol=0.02)


def test_tables_without_shares_pool_with_the_widest_error():
    languages = [scores_of(each) for each in translated(np.zeros((3, HEADS)), 0)]
    found = pooled([replace(languages[0], shares=None), *languages[1:]])
    np.testing.assert_allclose(half_width(found), np.mean([half_width(each) for each in languages], 0))


def test_dev_sets_may_differ_in_size():
    first, second = translated(np.zeros((2, HEADS)), 0)
    expected = 1.645 * np.hypot(stats.sem(first), stats.sem(second[:100])) / 2
    found = half_width(pooled([scores_of(first), scores_of(second[:100])]))
    assert found.mean() == pytest.approx(expected.mean(), rel=0.02)


def test_shrinking_lowers_the_error_covers_and_keeps_a_real_difference():
    random = np.random.default_rng(1)
    truth = random.normal(0, 0.02, HEADS) + random.normal(0, 0.004, (8, HEADS))
    truth[:, 0] = [0.08, *[-0.05] * 7]
    languages = [scores_of(each) for each in translated(truth, 0.05)]
    found = shrunk(languages)
    before, after = (np.array([each.values for each in tables]) - truth for tables in (languages, found))
    assert (after**2).mean() < 0.65 * (before**2).mean()
    assert 0.86 < (np.abs(after) < [half_width(each) for each in found]).mean() < 0.96
    assert found[0].table["lower"][0] > 0 > found[1].table["upper"][0]


def test_a_head_is_pruned_only_on_exact_marginals_in_half_of_the_languages():
    languages = [scores_of(each) for each in translated(np.zeros((4, HEADS)), 0)]
    for count, each in enumerate(languages):
        each.table.loc[:count, "source"] = "screen"
    assert pooled(languages).measured[:5].tolist() == [False, False, True, True, True]


def test_shares_survive_saving_and_stay_out_of_the_table(tmp_path):
    scores = scores_of(translated(np.zeros((1, HEADS)), 0)[0])
    scores.save(tmp_path / "scores.parquet")
    loaded = HeadScores.load(tmp_path / "scores.parquet")
    np.testing.assert_array_equal(loaded.shares, scores.shares)
    assert list(loaded.table) == list(scores.table)


def test_the_shared_mask_is_chosen_on_each_row_once():
    languages = [Examples([Example((name, str(row)), ("x",)) for row in range(5)]) for name in "ab"]
    assert ["".join(item.texts) for item in mixed(languages).items] == ["a0", "a2", "a4", "b1", "b3"]
