"""The test results of every option, and what a Shapley mask gains beyond the output bias."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from headprune.artifacts.examples import Example
from headprune.artifacts.outcomes import UNPRUNED, Condition, Outcomes
from headprune.artifacts.records import Choice
from headprune.config.blocks import Bootstrap
from headprune.evaluation.significance import holm, summarise
from headprune.tasks.metrics import NO_ANSWER, entities, tags_of

COLUMNS = ["language", "option", "dev_score", "score", "delta", "ci_low", "ci_high", "p_value", "flops", "chosen"]
COLUMNS += ["p_holm", "speedup", "size", "unknown_tokens", "dev_examples", "examples", "file", "transferred", "metric"]
COLUMNS += ["agreement", "agreement_low", "agreement_high", "milliseconds", "megabytes"]
_SHOWN_DISAGREEMENTS = 5
# What an option costs to run, unless its served file has measured otherwise.
_UNCHANGED = {"flops": 1.0, "speedup": 1.0, "size": 1.0}


@dataclass(frozen=True)
class Tested:
    """One language's choice, its options' costs and, if it has test examples, their answers."""

    language: str
    choice: Choice
    outcomes: Outcomes | None
    costs: dict[str, dict[str, float]]

    @classmethod
    def joined(cls, language: str, choice: Choice, parts: list[Outcomes]) -> "Tested":
        """A test's first part has the unpruned model's answers. A served file's part says what it costs."""
        predicted = {key: said for part in reversed(parts) for key, said in part.predicted.items()}
        costs = {key.method: part.about["costs"] for part in parts if "costs" in part.about for key in part.predicted}
        return cls(language, choice, replace(parts[0], predicted=predicted) if UNPRUNED in predicted else None, costs)

    @property
    def offered(self) -> list[str]:
        """What a user may ship: the chosen option, and the first compact model even where it is only a trade."""
        return list(dict.fromkeys([self.choice.chosen, *({"compact"} & self.choice.options.keys())]))

    @property
    def whole_costs(self) -> dict[str, float]:
        """What an option of the whole size costs to run. Any served file was measured against that."""
        if not (served := next(iter(self.costs.values()), None)):
            return _UNCHANGED
        milliseconds = served["milliseconds"] * served["speedup"]
        return _UNCHANGED | {"milliseconds": milliseconds, "megabytes": served["megabytes"] / served["size"]}


def _compared(outcomes: Outcomes, option: str, over: str = UNPRUNED.method) -> Outcomes:
    by_name = {key.method: said for key, said in outcomes.predicted.items()}
    return replace(outcomes, predicted={UNPRUNED: by_name[over], Condition(option, "-", 0): by_name[option]})


def choice_table(
    languages: list[Tested], files: dict[str, str], metric: str, settings: Bootstrap, seed: int
) -> pd.DataFrame:
    """`files` has each option's path, with `{lang}` in it. Holm's correction runs over the chosen options."""
    rows = []
    for each in languages:
        choice = each.choice
        for option, dev in choice.options.items():
            row: dict[Any, Any] = {"language": each.language, "option": option, "metric": metric}
            if each.outcomes:
                row |= summarise([_compared(each.outcomes, option)], metric, settings, seed).iloc[0].to_dict()
            if found := dev.agreement:
                row |= {"agreement": found.score, "agreement_low": found.ci_low, "agreement_high": found.ci_high}
            row |= {"dev_score": dev.score, "dev_examples": choice.examples or None, "transferred": choice.transferred}
            row |= {"chosen": option == choice.chosen, "file": files[option].format(lang=each.language)}
            rows.append(row | each.whole_costs | each.costs.get(option, {}))
    table = pd.DataFrame(rows).reindex(columns=COLUMNS).assign(p_holm=np.nan)
    tested = table["chosen"] & table["p_value"].notna()
    table.loc[tested, "p_holm"] = holm(table.loc[tested, "p_value"].to_numpy())
    return table


def beyond_bias_table(languages: list[Tested], metric: str, settings: Bootstrap, seed: int) -> pd.DataFrame:
    """The Shapley mask with a refitted output bias, against the unpruned model with its own."""
    labelled = [each.outcomes for each in languages if each.outcomes and not each.choice.transferred]
    pairs = [_compared(outcomes, "shapley_output_bias", over="output_bias") for outcomes in labelled]
    return summarise(pairs, metric, settings, seed).drop(columns=["method", "pruned", "mask_language"])


def label_table(languages: list[Tested], metric: str) -> pd.DataFrame:
    """F1 and recall on each label or entity type of the test data, for the original model and each offered one."""
    rows = []
    for option, outcomes in _offers(languages):
        due, *answers = (_marks(ids, outcomes.labels, metric) for ids in (outcomes.gold, *outcomes.predicted.values()))
        for label in sorted(due):
            row: dict[str, Any] = {"language": outcomes.language, "option": option, "label": label}
            row["count"] = count = len(due[label])
            for prefix, said in zip(("baseline_", ""), answers, strict=True):
                hits = len(said[label] & due[label])
                row[f"{prefix}f1"] = 2 * hits / (len(said[label]) + count)
                row[f"{prefix}recall"] = hits / count
            rows.append(row)
    columns = ["language", "option", "label", "count", "baseline_f1", "f1", "baseline_recall", "recall"]
    return pd.DataFrame(rows, columns=columns)


def disagreement_table(languages: list[Tested], tests: dict[str, list[Example]], metric: str) -> pd.DataFrame:
    """The first few test examples on which an offered model answers otherwise than the original."""
    rows = []
    for option, outcomes in _offers(languages):
        original, own = outcomes.predicted.values()
        differing = (row for row in range(len(own)) if not np.array_equal(original[row], own[row]))
        for row in islice(differing, _SHOWN_DISAGREEMENTS):
            example = tests[outcomes.language][row]
            shown = original[row] != own[row]
            answers = (
                _in_words(ids[row], shown, example, outcomes.labels, metric) for ids in (original, own, outcomes.gold)
            )
            text = (" | " if len(example.labels) == 1 else " ").join(example.texts)
            rows.append([outcomes.language, option, text, *answers])
    return pd.DataFrame(rows, columns=["language", "option", "text", "original", "answer", "gold"])


def _offers(languages: list[Tested]) -> Iterator[tuple[str, Outcomes]]:
    for each in languages:
        if each.outcomes:
            yield from ((option, _compared(each.outcomes, option)) for option in each.offered)


def _in_words(ids: np.ndarray, shown: np.ndarray, example: Example, labels: list[str], metric: str) -> str:
    """A text's label, a sentence's entities, or the tags of the words that are `shown`."""
    tags = tags_of(ids, labels)
    if metric == "entity_f1":
        found = [
            f"{' '.join(example.texts[first : last + 1])} ({kind})" for first, last, kind in sorted(entities(tags))
        ]
        return ", ".join(found) or "no entity"
    if len(tags) == 1:
        return tags[0]
    return ", ".join(f"{example.texts[word]} ({tags[word]})" for word in np.flatnonzero(shown))


def _marks(examples: list[np.ndarray], labels: list[str], metric: str) -> dict[str, set[tuple[int, int, int]]]:
    """For each label or entity type, where it is given: (example, first word, last word)."""
    marks = defaultdict(set)
    for row, ids in enumerate(examples):
        if metric == "entity_f1":
            spans = entities(tags_of(ids, labels))
        else:
            spans = {(word, word, labels[index]) for word, index in enumerate(ids) if index != NO_ANSWER}
        for first, last, label in spans:
            marks[label].add((row, first, last))
    return marks
