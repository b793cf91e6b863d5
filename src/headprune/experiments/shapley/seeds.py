"""Several runs of one study, as with different fine-tuning seeds, which a single run's intervals do not cover."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from headprune.artifacts.masks import Mask
from headprune.artifacts.records import ModelCard
from headprune.artifacts.tables import read_table
from headprune.errors import InputError
from headprune.experiments.shapley.comparisons import mask_overlap

CHOSEN = "chosen"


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
