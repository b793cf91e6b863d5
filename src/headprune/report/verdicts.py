"""What each language's mask did, in plain words."""

from dataclasses import dataclass
from typing import Any

from headprune.artifacts.scores import HeadScores
from headprune.metrics.table import Metric

SHIP, NO_EVIDENCE, HARMFUL = "Ship this mask", "No evidence of a gain", "Harmful"
GAIN = "A gain"
# In the metric's fractions: a gain of one point is worth knowing about.
WORTHWHILE = 0.01


@dataclass(frozen=True)
class Verdict:
    language: str
    headline: str
    reason: str
    tone: str = ""
    """`good` or `bad`, where the page should colour it."""


def verdict(row: dict[Any, Any], alpha: float, metric: Metric, gain_headline: str = SHIP) -> Verdict:
    """From a summary row. A gain needs the Holm-adjusted p; to warn of harm, the unadjusted one is enough."""
    language, gain = row["language"], metric.sign * row["delta"]
    if row["pruned"] == 0:
        return Verdict(language, NO_EVIDENCE, "No head was closed.")
    heads = "1 head" if row["pruned"] == 1 else f"{row['pruned']} heads"
    before, after, delta, low, high = (
        metric.scale * row[name] for name in ("baseline", "score", "delta", "ci_low", "ci_high")
    )
    interval = f"{low:+.1f} to {high:+.1f}"
    change = f"Closing {heads} takes it from {before:.1f} to {after:.1f}: {delta:+.1f}{metric.unit} ({interval})."
    if gain > 0 and row["p_holm"] < alpha:
        return Verdict(language, gain_headline, change, "good")
    if gain < 0 and row["p_value"] < alpha:
        return Verdict(language, HARMFUL, f"{change} Do not use this mask.", "bad")
    if row["p_value"] < alpha:
        return Verdict(language, NO_EVIDENCE, f"{change} Among this many languages, that could be luck.")
    return Verdict(language, NO_EVIDENCE, change)


def sampling_note(scores: HeadScores) -> str:
    """For an encoder's language without a gain: whether more sampling could still find a head that matters."""
    if "lower" not in scores.table:
        return ""
    unsure = scores.table[scores.measured & (scores.table["upper"] >= 0)]
    room = -unsure["lower"].min() if len(unsure) else 0.0
    if room < WORTHWHILE:
        return "The budget was enough: no undecided head can cost as much as a point."
    size = f"up to {100 * room:.1f} points" if room < 1 else "any amount"
    return f"The budget was too small to know: an undecided head may cost {size}. Raise shapley.samples, then dev_size."
