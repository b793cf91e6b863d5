"""What a test showed of a mask or an option, and what to ship, in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from headprune.artifacts.outcomes import UNPRUNED
from headprune.artifacts.records import NEITHER, POOLED, SOURCE, UNCOMPARED, Agreement, Choice, DevScore
from headprune.artifacts.scores import HeadScores
from headprune.scoring.methods import METHODS, method_of
from headprune.tasks.metrics import METRICS, Metric

SHIP, NO_EVIDENCE, HARMFUL = "Ship this mask", "No evidence of a gain", "Harmful"
GAIN = "A gain"
KEEP, UNCONFIRMED, UNTESTED = "Keep the model as it is", "Gain not confirmed", "Transferred, not tested"
SMALLER, TRADE_OFF = "Smaller, with no clear change in score", "Smaller, but scores lower"
AGREES = "Smaller, and agrees with the original"
_ORIGINS = {
    SOURCE: "It has no labels, and gets the source language's mask, which helped left-out languages on average.",
    POOLED: "It has no labels, and gets the pooled mask, which helped left-out languages on average.",
    NEITHER: "It has no labels, and no transferred mask clearly helped those that have.",
    UNCOMPARED: "It has no labels.",
}
# In the metric's fractions: a gain of one point is worth knowing about.
WORTHWHILE = 0.01


@dataclass(frozen=True)
class Verdict:
    language: str
    headline: str
    reason: str
    tone: str = ""
    """`good` or `bad`, where the page should colour it."""


def _finding(row: dict[Any, Any], alpha: float, metric: Metric) -> tuple[Literal["gain", "loss", "unclear"], str]:
    """What a row of test results shows, and its figures in words.

    A gain needs the Holm-adjusted p; to warn of harm, the unadjusted one is enough.
    """
    after, delta, low, high = (metric.scale * row[name] for name in ("score", "delta", "ci_low", "ci_high"))
    change = f"from {after - delta:.1f} to {after:.1f}, {delta:+.1f}{metric.unit} ({low:+.1f} to {high:+.1f})."
    if metric.sign * delta > 0 and row["p_holm"] < alpha:
        return "gain", change
    return "loss" if metric.sign * delta < 0 and row["p_value"] < alpha else "unclear", change


def mask_verdict(row: dict[Any, Any], alpha: float, metric: Metric, gain_headline: str = SHIP) -> Verdict:
    """From a row of summary.tsv."""
    language = row["language"]
    if row["pruned"] == 0:
        return Verdict(language, NO_EVIDENCE, "No head was closed.")
    finding, change = _finding(row, alpha, metric)
    change = f"Closing {row['pruned']} head{'s' * (row['pruned'] > 1)} takes it {change}"
    if finding == "gain":
        return Verdict(language, gain_headline, change, "good")
    if finding == "loss":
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


def option_title(row: dict[Any, Any]) -> str:
    """From a row of choices.tsv."""
    title = METHODS[method_of(row["option"])].title
    return f"{title} ({row['flops']:.0%} of the FLOPs)" if row["flops"] < 1 else title


def shown_options(rows: list[dict[Any, Any]]) -> list[dict[Any, Any]]:
    """Of a language's rows of choices.tsv: the chosen one, and then those that a user would weigh it against."""
    rivals = [row for option in ("compact", "int8", UNPRUNED.method) for row in rows if row["option"] == option]
    return [row for row in rows if row["chosen"]] + [row for row in rivals if not row["chosen"]]


def shipping_verdicts(table: pd.DataFrame, choices: Sequence[Path], alpha: float) -> list[Verdict]:
    """From choices.tsv, and each language's file in choices/."""
    by_language = (rows.to_dict("records") for _, rows in table.groupby("language", sort=False))
    return [
        shipping_verdict({row["option"]: row for row in rows}, Choice.load(path), alpha)
        for rows, path in zip(by_language, choices, strict=True)
    ]


def shipping_verdict(rows: dict[str, dict[Any, Any]], choice: Choice, alpha: float) -> Verdict:
    """From one language's rows of choices.tsv, by option. The test confirms the choice or not, and picks no other."""
    chosen, best = rows[choice.chosen], rows[choice.most_accurate or choice.chosen]
    language, is_tested = chosen["language"], not pd.isna(chosen["score"])
    if choice.chosen == UNPRUNED.method:
        score = f"It scores {100 * chosen['score']:.1f}." if is_tested else ""
        found = Verdict(language, KEEP, score if choice.transferred else f"{score} {_room_on_dev(choice)}")
    elif is_tested:
        found = _tested_verdict(chosen, alpha)
    elif choice.chosen == "transferred":
        found = Verdict(language, UNTESTED, f"Its file is {chosen['file']}.")
    else:
        found = Verdict(language, AGREES, f"{option_title(chosen)}: {_cost(chosen)} Use {chosen['file']}.")
    sentences = [_ORIGINS.get(choice.transferred, ""), found.reason]
    if choice.chosen in choice.options and (agreement := choice.options[choice.chosen].agreement):
        sentences.append(_agreement(agreement))
    if best is not chosen and not choice.transferred:
        sentences.append(
            f"The most accurate option of the whole size on dev data is {best['option']}, which scores "
            f"{100 * best['score']:.1f} on test data: {best['file']}."
        )
    for option, row in rows.items():
        if method_of(option) == "compact" and row["flops"] < chosen["flops"]:
            sentences.append(_trade(row, chosen, choice.options[option]))
    return replace(found, reason=" ".join(filter(None, sentences)))


def _agreement(found: Agreement) -> str:
    return (
        f"On {found.texts} held-out texts, its agreement with the model that it imitates is {100 * found.score:.1f} "
        f"({100 * found.ci_low:.1f} to {100 * found.ci_high:.1f}). That is not accuracy."
    )


def _trade(row: dict[Any, Any], chosen: dict[Any, Any], dev: DevScore) -> str:
    """Offers a smaller model that was not shown to be within the margin."""
    if dev.agreement and dev.agreement.missing_labels:
        return (
            f"Do not use {row['file']}: its raw text seems to be of another domain, since the model hardly gives "
            f"{', '.join(dev.agreement.missing_labels)} there. Give text like that which it will serve."
        )
    trade = f"As a trade, {row['file']} gives {row['speedup'] / chosen['speedup']:.1f} times that speed"
    if not pd.isna(row["score"]):
        trade += f" for {100 * (row['score'] - chosen['score']):+.1f} points on test data"
    trade += f"; held-out data only shows that it loses under {100 * (dev.highest_loss or 0):.1f}."
    return f"{trade} {_agreement(dev.agreement)}" if dev.agreement else trade


def _cost(row: dict[Any, Any]) -> str:
    return f"It is {row['speedup']:.1f} times as fast, at {row['size']:.0%} of the size."


def _tested_verdict(row: dict[Any, Any], alpha: float) -> Verdict:
    language, option = row["language"], row["option"]
    is_smaller = method_of(option) in ("compact", "int8")
    finding, change = _finding(row, alpha, METRICS[row["metric"]])
    change = f"{option_title(row)}: {change}"
    cost = _cost(row) if is_smaller else "Speed and size stay as they are."
    use = f"Use {row['file']}."
    if option == "label_piece":
        use = f"Use {row['file']} with the other label_piece. Set that and run again, for the others to build on it."
    if finding == "gain":
        return Verdict(language, f"Ship {option}", f"{change} {cost} {use}", "good")
    if finding == "loss":
        if is_smaller:
            return Verdict(language, TRADE_OFF, f"{change} {cost} {use} For a better score, lower margin.")
        return Verdict(language, HARMFUL, f"{change} It won on dev data but loses on test data. Do not use it.", "bad")
    if is_smaller:
        return Verdict(language, SMALLER, f"{change} {cost} {use}")
    return Verdict(language, UNCONFIRMED, f"{change} {cost} {_room_on_test(row)} Its file is {row['file']}.")


def _room_on_dev(choice: Choice) -> str:
    room = max(option.highest_gain or 0 for option in choice.options.values())
    if room < WORTHWHILE:
        return "The held-out dev examples were enough to rule out a gain of a point from any option."
    return (
        f"No option proved better on held-out dev examples, but they were too few to rule out a gain of "
        f"{100 * room:.1f} points. Raise dev_size, with more labelled examples if it already takes all."
    )


def _room_on_test(row: dict[Any, Any]) -> str:
    if row["ci_high"] < WORTHWHILE:
        return "Any gain is under a point."
    return "The test examples were too few to know. Raise test_size, with more examples if it already takes all."
