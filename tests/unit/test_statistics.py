import numpy as np
import pytest
from scipy import stats
from seqeval.metrics import f1_score as entity_f1
from sklearn.metrics import accuracy_score, f1_score

from headprune.artifacts.outcomes import UNPRUNED, Condition, Outcomes
from headprune.config.blocks import Bootstrap
from headprune.errors import InputError
from headprune.evaluation.significance import holm, paired_bootstrap, permutation_p, summarise
from headprune.tasks.metrics import METRICS, check_labels

ACCURACY = METRICS["accuracy"].score
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]


def tallies(words, *right):
    return np.stack([np.stack([each, words], axis=1) for each in right], axis=1).astype(float)


def noisy_tags(random, gold, share, count):
    return [np.where(random.random(len(ids)) < share, random.integers(count, size=len(ids)), ids) for ids in gold]


@pytest.mark.parametrize("labels", [TAGS, [*TAGS, "E-PER", "S-PER", "E-LOC", "S-LOC"]], ids=["BIO", "BIOES"])
@pytest.mark.parametrize("seed", range(5))
def test_metrics_agree_with_scikit_learn_and_seqeval(labels, seed):
    random = np.random.default_rng(seed)
    gold = [random.integers(len(labels) - 1, size=random.integers(1, 12)) for _ in range(40)]
    said = noisy_tags(random, gold, 0.3, len(labels))
    flat = np.concatenate(gold), np.concatenate(said)
    named = ([[labels[index] for index in ids] for ids in side] for side in (gold, said))
    expected = {
        "accuracy": accuracy_score(*flat),
        "macro_f1": f1_score(*flat, average="macro"),
        "entity_f1": entity_f1(*named),
    }
    assert {name: METRICS[name].of(said, gold, labels) for name in expected} == pytest.approx(expected)


def test_entity_f1_refuses_tags_that_mark_no_entities():
    check_labels("entity_f1", TAGS)
    with pytest.raises(InputError, match="'INTJ'"):
        check_labels("entity_f1", ["O", "INTJ"])


@pytest.mark.parametrize("clustered", [False, True])
def test_the_p_value_holds_its_level_without_an_effect(clustered):
    random, p_values = np.random.default_rng(0), []
    for seed in range(600):
        # Either sentences of many words, or labels in threes that are right and wrong together.
        words = np.ones(80, int) if clustered else random.integers(3, 30, 80)
        counts = tallies(words, *random.binomial(words, random.beta(5, 2, (2, 80))))
        repeats = 3 if clustered else 1
        p_values.append(permutation_p(counts.repeat(repeats, 0), np.arange(80).repeat(repeats), ACCURACY, 400, seed))
    # Counts of right labels take few values, which makes an exact test cautious.
    assert 0.01 < np.mean(np.array(p_values) < 0.05) < 0.075


def test_the_interval_agrees_with_scipy():
    random = np.random.default_rng(1)
    words = random.integers(3, 30, 300)
    before, after = random.binomial(words, 0.7), random.binomial(words, 0.74)
    ours = paired_bootstrap(tallies(words, before, after), np.arange(300), ACCURACY, Bootstrap(), 0)
    theirs = stats.bootstrap(
        (before, after, words),
        lambda b, a, w, axis: (a.sum(axis) - b.sum(axis)) / w.sum(axis),
        paired=True,
        method="percentile",
        rng=0,
    )
    assert (ours["ci_low"], ours["ci_high"]) == pytest.approx(tuple(theirs.confidence_interval), abs=0.001)
    assert ours["delta"] == pytest.approx((after - before).sum() / words.sum())


def test_an_unchanged_model_has_no_gain_and_a_p_of_one():
    words = np.full(30, 7)
    right = np.arange(30) % 7
    found = paired_bootstrap(tallies(words, right, right, right, right), np.arange(30), ACCURACY, Bootstrap(), 0)
    assert (found["delta"], found["ci_low"], found["ci_high"]) == (0, 0, 0)
    assert permutation_p(tallies(words, right, right), np.arange(30), ACCURACY, 10_000, 0) == 1


def p_of(fixed, broken, unchanged=200):
    """Through the summary, for one label per example."""
    before, after = (
        [np.array([each]) for each in side] for side in np.repeat([[0, 1, 1], [1, 0, 1]], [fixed, broken, unchanged], 1)
    )
    gold, predicted = [np.array([1])] * len(before), {UNPRUNED: before, Condition("shapley", "en", 1): after}
    outcomes = Outcomes("en", ["a", "b"], np.arange(len(gold)), gold, predicted, {})
    return summarise([outcomes], "accuracy", Bootstrap(), 0)["p_value"][0]


@pytest.mark.parametrize(
    ("fixed", "broken", "unchanged"), [(4, 0, 200), (2, 0, 0), (9, 2, 50), (1, 7, 50), (22, 9, 50)]
)
def test_the_p_value_is_the_exact_sign_tests(fixed, broken, unchanged):
    exact = stats.binomtest(fixed, fixed + broken).pvalue
    assert p_of(fixed, broken, unchanged) == pytest.approx(exact, abs=1e-9 if fixed + broken < 14 else 0.005)


def test_the_level_holds_from_1_to_30_changed_answers():
    """Without an effect each change is a fair coin, so every outcome can be weighed by its chance."""
    for changes in range(1, 31):
        p_values = [
            permutation_p(tallies(np.ones(changes), ~fixed, fixed), np.arange(changes), ACCURACY, 4000, seed=changes)
            for fixed in np.arange(changes + 1)[:, None] > np.arange(changes)
        ]
        assert stats.binom.pmf(np.arange(changes + 1), changes, 0.5) @ (np.array(p_values) < 0.05) <= 0.05


def test_the_p_value_of_macro_f1_agrees_with_scipys_permutation_test():
    random = np.random.default_rng(3)
    gold = [random.integers(3, size=6) for _ in range(9)]
    said = [noisy_tags(random, gold, share, 3) for share in (0.6, 0.3)]
    metric = METRICS["macro_f1"]
    counts = np.stack([metric.tallies(each, gold, TAGS) for each in said], axis=1)
    flat = counts.reshape(18, -1)

    def gain(before, after):
        return abs(metric.score(flat[after].sum(0)) - metric.score(flat[before].sum(0)))

    rows = np.arange(0, 18, 2), np.arange(1, 18, 2)
    expected = stats.permutation_test(rows, gain, permutation_type="samples", alternative="greater").pvalue
    assert permutation_p(counts, np.arange(9), metric.score, 10_000, 0) == pytest.approx(expected)


def test_a_score_that_is_not_a_number_is_refused():
    gold, said = [np.array([1])] * 2, [np.array([np.nan])] * 2
    outcomes = Outcomes("en", ["en"], np.arange(2), gold, {UNPRUNED: said, Condition("shapley", "en", 1): said}, {})
    with pytest.raises(InputError, match="not finite"):
        summarise([outcomes], "perplexity", Bootstrap(), 0)


def test_middle_tags_continue_an_entity():
    labels = ["O", "B-ORG", "M-ORG", "E-ORG", "S-ORG"]
    check_labels("entity_f1", labels)
    gold, said = np.array([1, 2, 3, 0, 4]), np.array([1, 2, 3, 0, 0])
    assert METRICS["entity_f1"].of([said], [gold], labels) == pytest.approx(2 * 1 / (1 + 2))


def test_holm_on_a_worked_example():
    np.testing.assert_allclose(holm(np.array([0.01, 0.04, 0.03, 0.005, 0.9])), [0.04, 0.09, 0.09, 0.025, 0.9])


def test_the_summary_uses_the_real_metric_and_averages_random_masks(tmp_path):
    random = np.random.default_rng(0)
    gold = [random.integers(5, size=8) for _ in range(60)]
    runs = [UNPRUNED, Condition("random", "no", 2, 0), Condition("random", "no", 2, 1)]
    said = {run: noisy_tags(random, gold, share, 5) for run, share in zip(runs, (0.5, 0.1, 0.3), strict=True)}
    Outcomes("no", TAGS, np.arange(60), gold, said, {}).save(tmp_path / "no.parquet")
    (row,) = summarise([Outcomes.load(tmp_path / "no.parquet")], "macro_f1", Bootstrap(), 0).to_dict("records")
    scores = [f1_score(np.concatenate(gold), np.concatenate(said[run]), average="macro") for run in runs]
    assert (row["language"], row["pruned"]) == ("no", 2)
    assert (row["baseline"], row["score"]) == pytest.approx((scores[0], np.mean(scores[1:])))
    assert 0 < row["ci_low"] < row["delta"] < row["ci_high"]
