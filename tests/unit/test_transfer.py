import numpy as np
import pytest

from headprune.artifacts.records import DevAnswers
from headprune.evaluation.choice import choose_transfer


def language(examples, **right):
    """Under each mask, the first so many examples are right."""
    predicted = {name: {row: [int(row < count)] for row in range(examples)} for name, count in right.items()}
    return DevAnswers(labels=["a", "b"], groups=list(range(examples)), gold=[[1]] * examples, predicted=predicted)


@pytest.mark.parametrize(
    ("source", "pooled", "chosen"),
    [
        ((70, 30), (55, 28), "source"),
        ((40, 20), (60, 30), "pooled"),
        ((40, 25), (50, 24), "none"),
        ((58, 21), (50, 25), "none"),
    ],
)
def test_the_mask_that_helps_the_left_out_languages_more_is_chosen(source, pooled, chosen):
    left_out = {
        "de": language(100, unpruned=50, source=source[0], pooled=pooled[0]),
        "sw": language(50, unpruned=25, source=source[1], pooled=pooled[1]),
    }
    found = choose_transfer(left_out, "accuracy", 0)
    assert found.chosen == chosen
    np.testing.assert_allclose(list(found.gains["source"].values()), np.array(source) / [100, 50] - 0.5)


def test_without_a_language_to_judge_on_nothing_is_transferred():
    assert choose_transfer({}, "accuracy", 0).chosen == "not_compared"
