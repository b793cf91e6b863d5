"""What to do with each language's mask, in plain words."""

from dataclasses import dataclass
from typing import Any

from headprune.metrics.table import Metric

SHIP, NO_EVIDENCE, HARMFUL = "Ship this mask", "No evidence of a gain", "Harmful"


@dataclass(frozen=True)
class Verdict:
    language: str
    headline: str
    reason: str


def verdict(row: dict[Any, Any], alpha: float, metric: Metric) -> Verdict:
    """From a summary row. Shipping needs the Holm-adjusted p; to warn of harm, the unadjusted one is enough."""
    language, gain = row["language"], metric.sign * row["delta"]
    if row["pruned"] == 0:
        return Verdict(language, NO_EVIDENCE, "No head was closed, so use the model as it is.")
    heads = "1 head" if row["pruned"] == 1 else f"{row['pruned']} heads"
    before, after, delta, low, high = (
        metric.scale * row[name] for name in ("baseline", "score", "delta", "ci_low", "ci_high")
    )
    interval = f"{low:+.1f} to {high:+.1f}"
    change = f"Closing {heads} takes it from {before:.1f} to {after:.1f}: {delta:+.1f}{metric.unit} ({interval})."
    if gain > 0 and row["p_holm"] < alpha:
        return Verdict(language, SHIP, change)
    if gain < 0 and row["p_value"] < alpha:
        return Verdict(language, HARMFUL, f"{change} Do not use this mask.")
    if row["p_value"] < alpha:
        return Verdict(language, NO_EVIDENCE, f"{change} Among this many languages, that could be luck.")
    return Verdict(language, NO_EVIDENCE, change)
