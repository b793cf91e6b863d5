"""A study's Shapley masks against those of the `forward` rule, on dev examples outside its dev subsets."""

import argparse
from functools import partial
from pathlib import Path

from cases import read_dev

from headprune.artifacts.examples import Examples
from headprune.artifacts.masks import Mask
from headprune.artifacts.outcomes import Condition
from headprune.artifacts.scores import HeadScores
from headprune.artifacts.tables import write_table
from headprune.config.options import Bootstrap, Compute, Encoding, Selection
from headprune.data.subsets import capped
from headprune.evaluation.significance import summarise
from headprune.evaluation.testing import evaluate_masks
from headprune.games.loading import GameMaker
from headprune.selection.rules import select


def outside(whole: Examples, subset: Examples) -> Examples:
    seen = {item.group for item in subset.items}
    return Examples([item for item in whole.items if item.group not in seen])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("results", type=Path, help="a study with the default selection")
    parser.add_argument("data", type=Path, help="a folder with dev-LANG.tsv")
    parser.add_argument("languages", nargs="+")
    parser.add_argument("--task", default="token_classification")
    parser.add_argument("--examples", type=int, default=500)
    parser.add_argument("--output", type=Path, default=Path("benchmarks/output"))
    given = parser.parse_args()
    game_for = GameMaker(given.checkpoint, given.task, "fp32", Compute(device="cpu"))
    encoding = Encoding(task=given.task)
    for language in given.languages:
        subset = Examples.load(given.results / f"examples/dev/{language}.parquet")
        scores = HeadScores.load(given.results / f"scores/shapley/{language}.parquet")
        masks = {
            "best_prefix": Mask.load(given.results / f"masks/shapley/{language}.json"),
            "forward": select(scores, Selection(rule="forward"), partial(game_for, subset, encoding), "accuracy"),
        }
        whole = read_dev(given.data / f"dev-{language}.tsv", given.task, given.checkpoint)
        unseen = game_for(capped(outside(whole, subset), given.examples, seed=0), encoding)
        conditions = {Condition(rule, language, mask.pruned): mask for rule, mask in masks.items()}
        table = summarise([evaluate_masks(unseen, language, conditions)], "accuracy", Bootstrap(), seed=0)
        write_table(given.output / f"selection-{given.task}-{language}.tsv", table)
        shown = ["language", "method", "pruned", "baseline", "delta", "ci_low", "ci_high", "examples"]
        print(table[shown].to_string(index=False), flush=True)


if __name__ == "__main__":
    main()
