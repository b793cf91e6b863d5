"""What to ship for each language and what it buys, in plain words."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from headprune.artifacts.choices import NEITHER, SOURCE, Choice
from headprune.artifacts.outcomes import UNPRUNED
from headprune.methods.table import METHODS, method_of
from headprune.report.verdicts import HARMFUL, WORTHWHILE, Verdict

KEEP, UNCONFIRMED, UNTESTED = "Keep the model as it is", "Gain not confirmed", "Transferred, not tested"
SMALLER, TRADE_OFF = "Smaller, with no clear change in score", "Smaller, but scores lower"


def option_title(row: dict[Any, Any]) -> str:
    """From a row of choices.tsv."""
    title = METHODS[method_of(row["option"])].title
    return f"{title} ({row['flops']:.0%} of the FLOPs)" if row["flops"] < 1 else title


def shipping_verdicts(table: pd.DataFrame, choices: Sequence[Path], alpha: float) -> list[Verdict]:
    """From choices.tsv, and each language's file in choices/."""
    rows = table[table["chosen"]].to_dict("records")
    labelled = zip((row for row in rows if not row["transferred"]), choices, strict=True)
    verdicts = [shipping_verdict(row, Choice.load(path), alpha) for row, path in labelled]
    return verdicts + [transfer_verdict(row, alpha) for row in rows if row["transferred"]]


def transfer_verdict(row: dict[Any, Any], alpha: float) -> Verdict:
    """For a language without labels."""
    language = row["language"]
    if row["transferred"] == NEITHER:
        return Verdict(language, KEEP, "It has no labels, and no transferred mask helped the labelled languages.")
    mask = "the source language's mask" if row["transferred"] == SOURCE else "the pooled mask"
    origin = f"It has no labels, and gets {mask}, which helped the labelled languages when each was left out."
    if pd.isna(row["score"]):
        return Verdict(language, UNTESTED, f"{origin} Its file is {row['file']}.")
    found = _tested_verdict(row, alpha)
    return replace(found, reason=f"{origin} {found.reason}")


def shipping_verdict(row: dict[Any, Any], choice: Choice, alpha: float) -> Verdict:
    """From the chosen row of choices.tsv. The test only confirms the choice or not; it never picks another option."""
    if row["option"] == UNPRUNED.method:
        return Verdict(row["language"], KEEP, f"It scores {100 * row['score']:.1f}. {_room_on_dev(choice)}")
    return _tested_verdict(row, alpha)


def _tested_verdict(row: dict[Any, Any], alpha: float) -> Verdict:
    language, option, delta = row["language"], row["option"], row["delta"]
    is_smaller = method_of(option) == "compact"
    change = (
        f"{option_title(row)}: from {100 * (row['score'] - delta):.1f} to {100 * row['score']:.1f}, "
        f"{100 * delta:+.1f} points ({100 * row['ci_low']:+.1f} to {100 * row['ci_high']:+.1f})."
    )
    cost = "Speed and size stay as they are."
    if is_smaller:
        cost = f"It is {row['speedup']:.1f} times as fast, at {row['size']:.0%} of the size."
    use = f"Use {row['file']}."
    if option == "label_piece":
        use = f"Use {row['file']}, or change label_piece and run again: the other options then build on it."
    if delta > 0 and row["p_holm"] < alpha:
        return Verdict(language, f"Ship {option}", f"{change} {cost} {use}", "good")
    if delta < 0 and row["p_value"] < alpha:
        if is_smaller:
            return Verdict(language, TRADE_OFF, f"{change} {cost} {use} For a better score, raise compact.flops.")
        return Verdict(language, HARMFUL, f"{change} It won on dev data but loses on test data. Do not use it.", "bad")
    if is_smaller:
        return Verdict(language, SMALLER, f"{change} {cost} {use}")
    return Verdict(language, UNCONFIRMED, f"{change} {cost} {_room_on_test(row)} Its file is {row['file']}.")


def _room_on_dev(choice: Choice) -> str:
    room = max(option.highest_gain for option in choice.options.values())
    if room < WORTHWHILE:
        return "No option did better on held-out dev examples, and they were enough to rule out a gain of a point."
    return (
        f"No option did clearly better on held-out dev examples, but they were too few to rule out a gain of "
        f"{100 * room:.1f} points. Raise dev_size, with more labelled examples if it already takes all."
    )


def _room_on_test(row: dict[Any, Any]) -> str:
    if row["ci_high"] < WORTHWHILE:
        return "Any gain is under a point."
    return "The test examples were too few to know. Raise test_size, with more examples if it already takes all."
