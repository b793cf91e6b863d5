"""How heads' scores and masks compare between languages, methods and seeds."""

from itertools import combinations

import numpy as np
import pandas as pd

from headprune.artifacts.masks import Mask
from headprune.artifacts.scores import HeadScores

TOP_HEADS = 20


def correlations(scores: dict[str, HeadScores]) -> pd.DataFrame:
    """Spearman's rho for every ordered pair of languages."""
    matrix = pd.DataFrame({language: each.values for language, each in scores.items()}).corr(method="spearman")
    rows = [(language, other, matrix.loc[language, other]) for language in scores for other in scores]
    return pd.DataFrame(rows, columns=["language", "other", "rho"])


def head_types(scores: dict[str, HeadScores]) -> pd.DataFrame:
    """Agnostic heads are in every language's top 20. Specific ones help one language and harm another, with the two
    intervals apart; `source` says whether exact marginals back both sides."""
    languages = np.array(list(scores))
    value, lower, upper = (
        np.array([each.table[name] for each in scores.values()]) for name in ("value", "lower", "upper")
    )
    exact = np.array([each.measured for each in scores.values()])
    in_top = (-value).argsort(1, kind="stable").argsort(1) < TOP_HEADS
    # [helped language, harmed language, head]
    apart = (value[:, None] > 0) & (value[None] < 0) & (lower[:, None] > upper[None])
    helps, harms = apart.max(1), apart.max(0)
    backed = (apart & exact[:, None] & exact[None]).any((0, 1))
    table = next(iter(scores.values())).model.layout.addresses()
    table = table.assign(mean=value.mean(0), lowest=value.min(0), highest=value.max(0))
    agnostic = table.assign(kind="agnostic", helps=" ".join(languages), harms="", source=_source(exact.min(0)))
    specific = table.assign(
        kind="specific",
        helps=[" ".join(languages[column]) for column in helps.T],
        harms=[" ".join(languages[column]) for column in harms.T],
        source=_source(backed),
    )
    # Strongest first; a specific head is as strong as its weaker side.
    by_mean, by_weaker_side = np.argsort(-value.mean(0)), np.argsort(-np.minimum(value.max(0), -value.min(0)))
    is_agnostic, is_specific = (in_top & (value > 0)).min(0), helps.max(0)
    chosen = agnostic.iloc[by_mean[is_agnostic[by_mean]]], specific.iloc[by_weaker_side[is_specific[by_weaker_side]]]
    return pd.concat(chosen, ignore_index=True)


def _source(exact: np.ndarray) -> np.ndarray:
    return np.where(exact, "exact", "screen")


def method_agreement(language: str, methods: list[HeadScores]) -> pd.DataFrame:
    """For every ordered pair of methods: Spearman's rho, and the share of the top tenth of heads that both name."""
    values = {each.method: each.values for each in methods if each.method != "random"}
    if "shapley" in values:
        # The others say how much a head matters, not in which direction.
        values["shapley_size"] = np.abs(values["shapley"])
    rho = pd.DataFrame(values).corr(method="spearman")
    top = {name: set(np.argsort(-each, kind="stable")[: max(1, len(each) // 10)]) for name, each in values.items()}
    costs = {each.method: (each.about.get("seconds"), each.about.get("flops")) for each in methods}
    costs["shapley_size"] = None, None
    rows = [
        (language, name, other, rho.loc[name, other], len(top[name] & top[other]) / len(top[name]), *costs[name])
        for name in values
        for other in values
    ]
    return pd.DataFrame(rows, columns=["language", "method", "other", "rho", "top_shared", "seconds", "flops"])


def mask_overlap(language: str, masks: list[Mask]) -> dict[str, object]:
    """Of masks made with different sampling seeds. Two empty masks agree fully."""
    closed = [set(np.flatnonzero(mask.gates == 0)) for mask in masks]
    jaccard = [len(one & other) / len(one | other) if one | other else 1.0 for one, other in combinations(closed, 2)]
    return {
        "language": language,
        "pruned": " ".join(str(len(heads)) for heads in closed),
        "in_all": len(set.intersection(*closed)),
        "in_any": len(set.union(*closed)),
        "jaccard": float(np.mean(jaccard)),
    }
