"""What to do with each language's mask, in plain words."""

from dataclasses import dataclass
from typing import Any

SHIP, NO_EVIDENCE, HARMFUL = "Ship this mask", "No evidence of a gain", "Harmful"


@dataclass(frozen=True)
class Verdict:
    language: str
    headline: str
    reason: str


def verdict(row: dict[Any, Any], alpha: float) -> Verdict:
    """From a summary row. Shipping needs the Holm-adjusted p; to warn of harm, the unadjusted one is enough."""
    language, delta = row["language"], row["delta"]
    if row["pruned"] == 0:
        return Verdict(language, NO_EVIDENCE, "No head was closed, so use the model as it is.")
    heads = f"{row['pruned']} head{'s' * (row['pruned'] != 1)}"
    change = (
        f"Closing {heads} takes it from {100 * row['baseline']:.1f} to {100 * row['score']:.1f}: "
        f"{100 * delta:+.1f} points ({100 * row['ci_low']:+.1f} to {100 * row['ci_high']:+.1f})."
    )
    if delta > 0 and row["p_holm"] < alpha:
        return Verdict(language, SHIP, change)
    if delta < 0 and row["p_value"] < alpha:
        return Verdict(language, HARMFUL, f"{change} Do not use this mask.")
    if row["p_value"] < alpha:
        return Verdict(language, NO_EVIDENCE, f"{change} Among this many languages, that could be luck.")
    return Verdict(language, NO_EVIDENCE, change)
