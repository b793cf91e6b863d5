import numpy as np
import pytest
from scipy import stats
from seqeval.metrics import f1_score as entity_f1
from sklearn.metrics import accuracy_score, f1_score

from headprune.artifacts.outcomes import UNPRUNED, Condition, Outcomes
from headprune.config.options import Bootstrap
from headprune.errors import InputError
from headprune.evaluation.significance import holm, paired_bootstrap, summarise
from headprune.metrics.table import METRICS, check_labels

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
def test_the_bootstrap_holds_its_level_without_an_effect(clustered):
    random, p_values = np.random.default_rng(0), []
    for seed in range(600):
        # Either sentences of many words, or labels in threes that are right and wrong together.
        words = np.ones(80, int) if clustered else random.integers(3, 30, 80)
        counts = tallies(words, *random.binomial(words, random.beta(5, 2, (2, 80))))
        repeats = 3 if clustered else 1
        found = paired_bootstrap(
            counts.repeat(repeats, 0), np.arange(80).repeat(repeats), ACCURACY, Bootstrap(resamples=400), seed
        )
        p_values.append(found["p_value"])
    assert 0.025 < np.mean(np.array(p_values) < 0.05) < 0.075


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
    assert ours["p_value"] < 0.01


def test_an_unchanged_model_has_no_gain_and_a_p_of_one():
    words = np.full(30, 7)
    right = np.arange(30) % 7
    found = paired_bootstrap(tallies(words, right, right, right, right), np.arange(30), ACCURACY, Bootstrap(), 0)
    assert (found["delta"], found["ci_low"], found["ci_high"], found["p_value"]) == (0, 0, 0, 1)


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
