"""Runs any method by its row."""

import pkgutil
import time
from typing import Any

import pandas as pd

from headprune.artifacts.scores import HeadScores
from headprune.engines.method_input import Fitted, MethodInput
from headprune.scoring.methods import METHODS


def rank_heads(method: str, given: MethodInput) -> HeadScores:
    """The scores of a method that gives a ranking, with what they cost."""
    found, cost = _run(method, given)
    if isinstance(found, HeadScores):
        return found
    return HeadScores.of(pd.DataFrame({"value": found.ravel().astype(float)}), given.game.identity, method, cost)


def fit_mask(method: str, given: MethodInput) -> Fitted:
    """The mask of a method that gives a finished one, with what it cost."""
    fitted, cost = _run(method, given)
    fitted.mask.about.update(method=method, **cost)
    return fitted


def _run(method: str, given: MethodInput) -> tuple[Any, dict[str, float]]:
    function = pkgutil.resolve_name(f"headprune.{METHODS[method].function}")
    started, flops = time.monotonic(), given.game.flops
    found = function(given)
    return found, {"flops": given.game.flops - flops, "seconds": time.monotonic() - started}
