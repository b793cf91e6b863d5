"""The random baseline."""

import numpy as np
import pandas as pd

from headprune.artifacts.heads import ModelIdentity
from headprune.artifacts.scores import HeadScores


def random_scores(model: ModelIdentity, seed: int, draws: int) -> HeadScores:
    """`value` is the first of several independent rankings; the others are `value_1` and so on."""
    values = np.random.default_rng([seed, 4]).random((draws, model.layout.size))
    columns = {f"value_{draw}" if draw else "value": row for draw, row in enumerate(values)}
    return HeadScores.of(pd.DataFrame(columns), model, "random", {})
