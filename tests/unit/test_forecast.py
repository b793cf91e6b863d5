"""The forecast, against the work that jobs count for themselves."""

import pytest
import tiny
from studies import CONFIG

from headprune.config.study import Study
from headprune.engines.method_input import MethodInput
from headprune.scoring.running import rank_heads
from headprune.workflow.forecast import Sizes, job_seconds


@pytest.mark.parametrize(
    ("rule", "method", "shapley"),
    [
        ("shapley", "shapley", {"estimator": "flip", "samples": 64}),
        ("shapley", "shapley", {"candidates": 4, "samples": 64, "screen_samples": 128}),
        ("shapley", "shapley", {"estimator": "permutation", "permutations": 3}),
        ("score_heads", "gradient", {}),
    ],
)
def test_a_jobs_forecast_is_near_the_flops_that_it_counts(rule, method, shapley):
    study, game = Study.model_validate(CONFIG | {"shapley": shapley}), tiny.game(tiny.model(), tiny.examples(64))
    game.predict(tiny.gates_with()[None])
    flops_per_example = game.flops / 64
    counted = rank_heads(method, MethodInput(game, 0, study.shapley)).about["flops"]
    # With a second for each FLOP, starting the job counts for nothing.
    forecast = job_seconds(rule, study, Sizes(heads=game.size, dev_examples=64, dev_seconds=flops_per_example))
    assert 0.5 < forecast / counted < 2
