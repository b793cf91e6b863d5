"""The forecast, against the work that jobs count for themselves."""

import pytest
import tiny
from studies import CONFIG

from headprune.config.study import Study
from headprune.engines.method_input import MethodInput
from headprune.scoring.running import rank_heads
from headprune.workflow.forecast import Cost, Sizes, Timing, job_cost, seconds_left


@pytest.mark.parametrize(
    ("rule", "method", "shapley"),
    [
        ("shapley", "shapley", {"estimator": "flip", "samples": 64}),
        ("shapley", "shapley", {"candidates": 4, "samples": 64, "screen_samples": 128}),
        ("shapley", "shapley", {"estimator": "permutation", "permutations": 3}),
        ("shapley", "shapley", {"samples": 64}),
        ("score_heads", "gradient", {}),
    ],
)
def test_a_jobs_forecast_is_near_the_flops_that_it_counts(rule, method, shapley):
    study, game = Study.model_validate(CONFIG | {"shapley": shapley}), tiny.game(tiny.model(), tiny.examples(64))
    game.predict(tiny.gates_with()[None])
    flops_per_example = game.flops / 64
    counted = rank_heads(method, MethodInput(game, 0, study.shapley)).about["flops"]
    cost = job_cost(rule, study, Sizes(heads=game.size, dev_examples=64, dev_seconds=flops_per_example))
    assert 0.5 < cost.work / counted < 2


def test_the_time_left_follows_the_pace_of_finished_jobs_and_first_of_those_alike():
    jobs = [
        Timing("train", Cost(1, 100), 0, 11),
        Timing("test", Cost(1, 100), 11, 42),
        Timing("test", Cost(1, 200), 42),
        Timing("fit", Cost(1, 50)),
        Timing("report", Cost(4)),
    ]
    # The running test goes at the other test's pace of 0.3, and the fit at the mean pace of 0.2.
    assert seconds_left(jobs, 52) == pytest.approx((61 - 10) + 11 + 4)


def test_jobs_that_ran_side_by_side_halve_the_time_left():
    jobs = [Timing("test", Cost(0, 1), 0, 10)] * 2 + [Timing("test", Cost(0, 1))] * 4
    assert seconds_left(jobs, 10) == pytest.approx(20)


def test_no_time_is_given_before_the_model_has_run():
    assert seconds_left([Timing("read", Cost(50), 0, 50), Timing("fit", Cost(1, 100), 50)], 51) is None
