"""The random baseline."""

from typing import TYPE_CHECKING

import pandas as pd

from headprune.artifacts.heads import ModelIdentity
from headprune.artifacts.scores import HeadScores
from headprune.streams import Stream

if TYPE_CHECKING:
    # The workflow ranks at random without loading torch.
    from headprune.engines.method_input import MethodInput


def random_scores(model: ModelIdentity, seed: int, draws: int) -> HeadScores:
    """`value` is the first of several independent rankings; the others are `value_1` and so on."""
    values = Stream.RANDOM_RANKING.random(seed).random((draws, model.layout.size))
    columns = {f"value_{draw}" if draw else "value": row for draw, row in enumerate(values)}
    return HeadScores.of(pd.DataFrame(columns), model, "random", {})


def random(given: "MethodInput") -> HeadScores:
    """One random ranking."""
    return random_scores(given.game.identity, given.seed, draws=1)
