"""Steering: suppress the source language's heads or enhance a language's own, and see what the model then says."""

from dataclasses import replace

import pandas as pd

from headprune.artifacts.masks import gates_closing
from headprune.artifacts.outcomes import Condition, Outcomes
from headprune.artifacts.records import HeadSets
from headprune.config.blocks import Bootstrap
from headprune.engines.model_game import ModelGame
from headprune.evaluation.significance import summarise
from headprune.evaluation.testing import evaluate
from headprune.experiments.language_heads.head_sets import random_sets

# For each experiment's measures: the metric, and which of an example's gold texts it uses.
_MEASURES = {
    "off_target": {
        "on_target": ("on_target", slice(None)),
        "chrf": ("chrf", slice(None)),
        "answer_match": ("answer_match", slice(None)),
    },
    "conflict": {"follows_language": ("answer_match", slice(0, 1)), "follows_source": ("answer_match", slice(1, 2))},
}


def steered_outcomes(game: ModelGame, sets: HeadSets, language: str, enhance: float, seed: int) -> Outcomes:
    """The answers with the source's heads suppressed, the language's own enhanced, and random heads for either."""
    conditions = {}
    for arm, owner, gate in (("suppress", game.corpus.encoding.source_language, 0), ("enhance", language, enhance)):
        heads = sets.steered[owner]
        conditions[Condition(arm, owner, len(heads))] = gates_closing(heads, game.layout, gate)
        conditions[Condition(f"{arm}_random", "", len(heads))] = random_sets(
            len(heads), gate, game.layout, len(game.corpus), seed
        )
    return evaluate(game, language, conditions)


def steering_table(all_outcomes: list[Outcomes], experiment: str, settings: Bootstrap, seed: int) -> pd.DataFrame:
    """The bootstrapped change in each of the experiment's measures."""
    tables = []
    for measure, (metric, texts) in _MEASURES[experiment].items():
        chosen = [replace(each, gold=[gold[texts] for gold in each.gold]) for each in all_outcomes]
        table = summarise(chosen, metric, settings, seed).drop(columns="mask_language")
        table.insert(2, "measure", measure)
        tables.append(table.rename(columns={"pruned": "heads"}))
    return pd.concat(tables)
