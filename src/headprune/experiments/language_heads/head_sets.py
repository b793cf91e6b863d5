"""LAHIS's sets of heads, and the random sets that they are held against."""

from collections import Counter

import numpy as np
import pandas as pd

from headprune.artifacts.heads import Layout
from headprune.artifacts.masks import gates_closing
from headprune.artifacts.records import HeadSets
from headprune.artifacts.scores import HeadScores
from headprune.config.experiments import Lahis
from headprune.runtime.streams import Stream

GENERAL = "general"


def head_sets(scores: dict[str, HeadScores], options: Lahis) -> HeadSets:
    """General heads are candidates in many languages; a language's other candidates are specific to it."""
    values = {language: each.values for language, each in scores.items()}
    mean = np.mean(list(values.values()), axis=0)

    def count(share: float) -> int:
        return max(1, round(share * len(mean)))

    candidates = {
        language: np.argsort(-each, kind="stable")[: count(options.candidates)].tolist()
        for language, each in values.items()
    }
    votes = Counter(head for heads in candidates.values() for head in heads)
    needed = options.general_languages or min(4, len(scores))
    general = sorted((head for head in votes if votes[head] >= needed), key=lambda head: -mean[head])
    specific = {
        language: [head for head in heads if head not in general][: count(options.specific)]
        for language, heads in candidates.items()
    }
    steered = {language: heads[: count(options.steered)] for language, heads in specific.items()}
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
