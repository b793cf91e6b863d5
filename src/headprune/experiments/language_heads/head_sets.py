"""LAHIS's sets of heads, and the perplexity with each of them or a random one closed."""

from collections import Counter

import numpy as np
import pandas as pd

from headprune.artifacts.heads import Layout
from headprune.artifacts.masks import gates_closing
from headprune.artifacts.outcomes import UNPRUNED, Condition, Outcomes
from headprune.artifacts.records import HeadSets
from headprune.artifacts.scores import HeadScores
from headprune.config.blocks import Bootstrap
from headprune.config.experiments import Lahis
from headprune.evaluation.significance import paired_bootstrap
from headprune.streams import Stream
from headprune.tasks.metrics import METRICS

GENERAL = "general"


def head_sets(scores: dict[str, HeadScores], settings: Lahis) -> HeadSets:
    """General heads are candidates in many languages; a language's other candidates are specific to it."""
    values = {language: each.values for language, each in scores.items()}
    mean = np.mean(list(values.values()), axis=0)

    def count(share: float) -> int:
        return max(1, round(share * len(mean)))

    candidates = {
        language: np.argsort(-each, kind="stable")[: count(settings.candidates)].tolist()
        for language, each in values.items()
    }
    votes = Counter(head for heads in candidates.values() for head in heads)
    needed = settings.general_languages or min(4, len(scores))
    general = sorted((head for head in votes if votes[head] >= needed), key=lambda head: -mean[head])
    specific = {
        language: [head for head in heads if head not in general][: count(settings.specific)]
        for language, heads in candidates.items()
    }
    steered = {language: heads[: count(settings.steered)] for language, heads in specific.items()}
    return HeadSets(general=general, specific=specific, steered=steered)


def head_table(sets: HeadSets, scores: dict[str, HeadScores]) -> pd.DataFrame:
    """A row for each head of each set. A general head's value is its mean over the languages."""
    layout = next(iter(scores.values())).model.layout
    values = {language: each.values for language, each in scores.items()}
    values[GENERAL] = np.mean(list(values.values()), axis=0)
    rows = [
        (name, *divmod(head, layout.heads), values[name][head], head in sets.steered.get(name, []), layout.layers)
        for name, heads in {GENERAL: sets.general, **sets.specific}.items()
        for head in heads
    ]
    return pd.DataFrame(rows, columns=["heads_of", "layer", "head", "value", "steered", "layers"])


def random_sets(count: int, gate: float, layout: Layout, examples: int, seed: int) -> np.ndarray:
    """[examples, layers, heads]. Each example gets its own set, so one run's interval covers the choice of heads."""
    random = Stream.RANDOM_HEAD_SETS.random(seed, count)
    return np.stack(
        [gates_closing(random.choice(layout.size, count, replace=False), layout, gate) for _ in range(examples)]
    )


def closed_set_conditions(sets: HeadSets, layout: Layout, examples: int, seed: int) -> dict[Condition, np.ndarray]:
    """Each set closed, and a random control for each size of set."""
    named = {**sets.specific, GENERAL: sets.general}
    conditions = {Condition("lahis", name, len(heads)): gates_closing(heads, layout) for name, heads in named.items()}
    sizes = sorted({len(heads) for heads in named.values()})
    return conditions | {_control(size): random_sets(size, 0, layout, examples, seed) for size in sizes}


def perplexity_ratios(outcomes: Outcomes, settings: Bootstrap, seed: int) -> pd.DataFrame:
    """The row `random` closes as many heads as `general`. `random_ratio` is each row's control of its own size."""
    metric = METRICS["perplexity"]
    tallies = {
        condition: metric.tallies(each, outcomes.gold, outcomes.labels)
        for condition, each in outcomes.predicted.items()
    }

    def ratio(condition: Condition) -> np.ndarray:
        pair = np.stack([tallies[UNPRUNED], tallies[condition]], axis=1)
        found = paired_bootstrap(pair, outcomes.groups, lambda sums: np.log(metric.score(sums)), settings, seed)
        return np.exp([found[name] for name in ("delta", "ci_low", "ci_high")])

    named = {condition.mask_language: condition for condition in tallies if condition.method == "lahis"}
    named["random"] = _control(named[GENERAL].pruned)
    rows = [
        (name, outcomes.language, *ratio(condition), condition.pruned, *ratio(_control(condition.pruned)))
        for name, condition in named.items()
    ]
    columns = ["heads_of", "language", "ratio", "ci_low", "ci_high", "heads"]
    return pd.DataFrame(rows, columns=[*columns, "random_ratio", "random_low", "random_high"])


def _control(size: int) -> Condition:
    return Condition("random", "", size)
