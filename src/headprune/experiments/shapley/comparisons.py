"""How heads' scores, masks and gains compare between languages, methods and seeds."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from headprune.artifacts.masks import Mask
from headprune.artifacts.records import ModelCard
from headprune.artifacts.scores import HeadScores
from headprune.artifacts.tables import read_table
from headprune.errors import InputError

TOP_HEADS = 20
CHOSEN = "chosen"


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
    exact = np.array([each.table["source"] == "exact" for each in scores.values()])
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


def compare_runs(folders: list[Path]) -> tuple[pd.DataFrame, list[str]]:
    """For each language and method: the mean gain, its spread between runs, and the masks' overlap. Also notices."""
    if len({folder.resolve() for folder in folders}) < max(len(folders), 2):
        raise InputError("compare takes two or more different results folders, such as results/seed0 results/seed1.")
    gains = pd.concat([_gains(folder) for folder in folders])
    if len(metrics := set(gains["metric"].dropna())) > 1:
        raise InputError(
            f"These runs differ in their metric ({', '.join(sorted(metrics))}). Compare runs of one study."
        )
    rows = [
        _row(language, method, runs) for (language, method), runs in gains.groupby(["language", "method"], sort=False)
    ]
    notices = []
    if len({ModelCard.load(folder / "model.json").fingerprint for folder in folders}) < len(folders):
        notices.append("Some runs have the same checkpoint, so their spread leaves the fine-tuning seed out.")
    return pd.DataFrame(rows).assign(metric=min(metrics, default="")), notices


def _gains(folder: Path) -> pd.DataFrame:
    """The masks' rows, and that of whichever option each language chose."""
    if not (folder / "summary.tsv").is_file():
        raise InputError(f"{folder} has no summary.tsv. Name finished studies' folders, as in results/NAME.")
    parts = [read_table(folder / "summary.tsv")]
    if (folder / "choices.tsv").is_file():
        chosen = read_table(folder / "choices.tsv").query("chosen").dropna(subset="delta")
        parts.append(chosen.assign(method=CHOSEN, baseline=chosen["score"] - chosen["delta"]))
    return (
        pd.concat(parts)
        .reindex(columns=["language", "method", "baseline", "delta", "metric"])
        .assign(folder=str(folder))
    )


def _row(language: object, method: object, runs: pd.DataFrame) -> dict[str, object]:
    """The interval treats the runs as the sample. They share their test examples, whose luck it leaves out."""
    gains, count = runs["delta"], len(runs)
    reach = stats.t.isf(0.025, count - 1) * stats.sem(gains) if count > 1 else np.nan
    row = {"language": language, "method": method, "runs": count, "baseline": runs["baseline"].mean()}
    row |= {"delta": gains.mean(), "sd": gains.std(), "ci_low": gains.mean() - reach, "ci_high": gains.mean() + reach}
    if method == CHOSEN or count < 2:
        return row | {"pruned": "", "jaccard": np.nan}
    masks = [Mask.load(f"{folder}/masks/{method}/{language}.json") for folder in runs["folder"]]
    if len({mask.model.layout for mask in masks}) > 1:
        raise InputError("These runs' models differ in their heads. Compare runs of one study.")
    overlap = mask_overlap(str(language), masks)
    return row | {"pruned": overlap["pruned"], "jaccard": overlap["jaccard"]}
