import numpy as np
import pandas as pd
import pytest
from scipy import stats

from headprune.artifacts.heads import Layout, ModelIdentity
from headprune.artifacts.records import Agreement, Choice, DevAnswers, DevScore
from headprune.artifacts.scores import HeadScores
from headprune.config.study import Study
from headprune.evaluation import choice
from headprune.evaluation.choice import choose
from headprune.evaluation.verdict import sampling_note, shipping_verdict

ROWS = range(400)


def chosen(budgets=None, rows=None, margin=0.02, **right):
    """Each option is right on the rows given for it, and has answered `rows[option]` or all."""
    predicted = {
        option: {row: [int(row not in hits)] for row in (rows or {}).get(option, ROWS)}
        for option, hits in right.items()
    }
    answers = DevAnswers(labels=["a", "b"], groups=list(ROWS), gold=[[0]] * len(ROWS), predicted=predicted)
    return choose([answers], budgets or {}, "accuracy", margin, 0.05, 0)


def test_the_simplest_option_within_noise_of_the_best_wins():
    # The layer fixes 22 answers and breaks 20, where a standard error is 6.5.
    found = chosen(unpruned=range(200), output_bias=range(300), output_layer=range(20, 322))
    assert (found.chosen, found.options["output_layer"].score) == ("output_bias", pytest.approx(0.755))
    assert chosen(unpruned=range(200), output_bias=range(300), output_layer=range(20, 340)).chosen == "output_layer"
    assert chosen(unpruned=range(200), output_bias=range(200), output_layer=range(200)).chosen == "unpruned"


def test_a_shapley_mask_must_win_by_more_than_its_optimism():
    # The same 12 answers net, at a standard error of 7.2.
    assert chosen(unpruned=range(200), output_bias=range(20, 232)).chosen == "output_bias"
    modest = chosen(unpruned=range(200), shapley=range(20, 232))
    assert modest.chosen == "unpruned"
    assert modest.options["shapley"].score == pytest.approx((212 - 1.645 * 52**0.5) / 400, abs=0.005)
    assert chosen(unpruned=range(200), shapley=range(20, 260)).chosen == "shapley"


def test_the_smallest_model_within_the_margin_wins_and_scores_are_on_shared_examples():
    quarter = range(0, 400, 4)
    right = {"unpruned": range(200), "compact": range(300), "compact_0.5": range(300), "compact_0.1": range(200)}
    budgets = {"compact": 0.25, "compact_0.5": 0.5, "compact_0.1": 0.1}
    settings = {"budgets": budgets, "rows": dict.fromkeys(budgets, quarter), "output_layer": [*range(300), 301]}
    found = chosen(margin=0.04, **settings, **right)
    assert (found.chosen, found.examples, found.options["output_layer"].score) == ("compact", 100, 0.75)
    assert found.most_accurate == "output_layer"
    # By the rule of three, 100 answers that all agree cannot rule out a loss of three points.
    assert chosen(**settings, **right).chosen == "output_layer"


def simulated(option, examples, loss, flips, answered, runs=150):
    """How often the option is chosen. It mends `flips` of a 75% model's answers, and breaks `flips` + `loss`."""
    random, wins = np.random.default_rng(0), 0
    for _ in range(runs):
        luck = random.random(examples)
        wrong = {"unpruned": luck < 0.45, "output_layer": luck < 0.25}
        wrong[option] = (luck >= flips) & (luck < 0.25 + flips + loss)
        predicted = {name: dict(enumerate(said[:, None].astype(int).tolist())) for name, said in wrong.items()}
        predicted[option] = dict(list(predicted[option].items())[: int(answered * examples)])
        answers = DevAnswers(labels=["a", "b"], groups=range(examples), gold=[[0]] * examples, predicted=predicted)
        budgets = {option: 0.25} if option == "compact" else {}
        wins += choose([answers], budgets, "accuracy", Study.model_fields["margin"].default, 0.05, 0).chosen == option
    return wins / runs


@pytest.mark.slow
@pytest.mark.parametrize("examples", [300, 512])
@pytest.mark.parametrize(("option", "flips"), [("compact", 0), ("compact", 0.04), ("tuned_gates", 0.04)])
def test_a_model_that_is_two_points_worse_is_seldom_chosen(option, flips, examples, monkeypatch):
    monkeypatch.setattr(choice, "_RESAMPLES", 300)
    assert simulated(option, examples, loss=0.02, flips=flips, answered=0.25) <= 0.1


def test_an_option_without_answers_is_left_out():
    assert list(chosen(rows={"label_piece": []}, unpruned=range(9), label_piece=[]).options) == ["unpruned"]


ROW = {"language": "ur", "option": "output_layer", "score": 0.8, "delta": 0.1, "ci_low": 0.05, "ci_high": 0.15}
ROW |= {"p_value": 0.001, "p_holm": 0.01, "flops": 1, "speedup": 1, "size": 1, "file": "the/file", "metric": "accuracy"}
COMPACT = {"option": "compact", "flops": 0.25, "speedup": 3.21, "size": 0.12}


@pytest.mark.parametrize(
    ("changes", "room", "headline", "words"),
    [
        ({}, 0, "Ship output_layer", "from 70.0 to 80.0, +10.0 points (+5.0 to +15.0). Speed and size stay"),
        (COMPACT, 0, "Ship compact", "3.2 times as fast, at 12% of the size. Use the/file"),
        (COMPACT | {"p_value": 0.5, "p_holm": 1}, 0, "Smaller, with no clear change in score", "the/file"),
        (COMPACT | {"delta": -0.1}, 0, "Smaller, but scores lower", "lower margin"),
        ({"delta": -0.1}, 0, "Harmful", "Do not use it"),
        ({"p_holm": 0.2}, 0, "Gain not confirmed", "Raise test_size"),
        ({"p_holm": 0.2, "ci_high": 0.004}, 0, "Gain not confirmed", "under a point"),
        ({"option": "unpruned"}, 0.04, "Keep the model as it is", "gain of 4.0 points. Raise dev_size"),
        ({"option": "unpruned"}, 0.004, "Keep the model as it is", "enough to rule out"),
    ],
)
def test_verdicts_say_what_to_do(changes, room, headline, words):
    row = ROW | changes
    made = Choice(chosen=row["option"], examples=9, options={"output_bias": DevScore(score=0, highest_gain=room)})
    found = shipping_verdict({row["option"]: row}, made, 0.05)
    assert found.headline == headline
    assert words in found.reason


def test_a_verdict_sets_a_compact_model_beside_the_most_accurate_option():
    rows = {"output_layer": ROW, "compact": ROW | COMPACT | {"score": 0.724, "file": "compact/ur"}}
    options = {"compact": DevScore(score=0, highest_gain=0, highest_loss=0.11)}
    whole, small = (Choice(chosen=name, examples=9, options=options, most_accurate="output_layer") for name in rows)
    assert "compact/ur gives 3.2 times that speed for -7.6 points" in shipping_verdict(rows, whole, 0.05).reason
    assert "is output_layer, which scores 80.0 on test data: the/file" in shipping_verdict(rows, small, 0.05).reason


@pytest.mark.parametrize(("lower", "words"), [(-0.036, "up to 3.6 points. Raise shapley.samples"), (-0.002, "enough")])
def test_a_null_mask_says_whether_the_budget_sufficed(lower, words):
    model = ModelIdentity("tiny", "bert", Layout((("encoder", 1),), 2), ("0",))
    table = pd.DataFrame({"value": np.zeros(2), "lower": [lower, -0.5], "upper": 0.008, "source": ["exact", "screen"]})
    assert words in sampling_note(HeadScores.of(table, model, "shapley", {}))


def agreeing(loss, missing=()):
    return Agreement(score=1 - loss, ci_low=0, ci_high=1, highest_loss=loss, texts=900, missing_labels=list(missing))


@pytest.mark.parametrize(
    ("compact", "transferred", "expected"),
    [
        (agreeing(0.015), "not_compared", "compact"),
        (agreeing(0.03), "not_compared", "int8"),
        (agreeing(0.03), "pooled", "transferred"),
        (agreeing(0.001, ["b"]), "not_compared", "int8"),
    ],
)
def test_without_labels_agreement_chooses_unless_the_text_is_of_another_domain(compact, transferred, expected):
    answers = DevAnswers(agreement={"int8": agreeing(0.01), "compact": compact})
    assert choice.choose_without_labels([answers], {"compact": 0.1}, 0.02, transferred).chosen == expected


def test_agreement_is_the_share_of_equal_answers_with_a_binomial_interval():
    teacher = [np.array([row % 2]) for row in range(1000)]
    found = choice.agreement_of(
        [1 - ids if row < 100 else ids for row, ids in enumerate(teacher)], teacher, ["a", "b"], "accuracy", 0
    )
    low, high = stats.binomtest(900, 1000).proportion_ci()
    assert (found.score, found.ci_low, found.ci_high) == pytest.approx((0.9, low, high), abs=0.004)
