import numpy as np
import pandas as pd
import pytest

from headprune.artifacts.heads import Layout, ModelIdentity
from headprune.artifacts.scores import HeadScores
from headprune.config.options import Selection
from headprune.errors import InputError
from headprune.scoring.chance import random_scores
from headprune.selection.rules import lowest, select

MODEL = ModelIdentity("tiny", "bert", Layout((("encoder", 2),), 3), ("0",))
COLUMNS = {
    "value": [-0.02, -0.09, -0.05, -0.01, 0.04, -0.03],
    "upper": [-0.01, -0.08, -0.04, 0.01, 0.05, -0.02],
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
        ({"count": 2}, [2, 5]),
        ({"count": 0}, []),
        ({"fraction": 0.5}, [0, 2, 5]),
    ],
)
def test_rules_never_close_a_head_that_was_only_screened(options, heads):
    assert closed(select(SCORES, Selection(**options), dev_score=None)) == heads


@pytest.mark.parametrize(("dev", "heads"), [([5, 6, 8, 7], [2, 5]), ([5, 4, 4, 5], []), ([5, 7, 7, 7], [2])])
def test_the_default_keeps_the_shortest_best_prefix(dev, heads):
    def dev_score(masks):
        assert [np.flatnonzero(gates == 0).tolist() for gates in masks] == [[], [2], [2, 5], [0, 2, 5]]
        return np.array(dev)

    assert closed(select(SCORES, Selection(), dev_score)) == heads


@pytest.mark.parametrize(("count", "cure"), [(6, "shapley.candidates to 6"), (7, "has 6 heads")])
def test_too_large_a_count_names_the_cure(count, cure):
    with pytest.raises(InputError, match=cure):
        select(SCORES, Selection(count=count), dev_score=None)


def test_random_masks_differ_and_have_the_same_size():
    mask = lowest(random_scores(MODEL, 0, draws=10), 3)
    draws = np.array([mask.gates, *mask.replicates]).reshape(10, -1)
    assert (draws == 0).sum(1).tolist() == [3] * 10
    assert len(np.unique(draws, axis=0)) > 4
