"""Quality at equal cost: each estimator against a long `flip` run, on a model small enough to afford one."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from cases import read_dev
from shapiq_peer import APPROXIMATORS, shapiq_values

from headprune.artifacts.examples import Examples
from headprune.artifacts.fingerprints import model_fingerprint
from headprune.artifacts.sampling_state import SamplingState
from headprune.artifacts.tables import write_table
from headprune.config.blocks import Compute, Encoding, Precision, Shapley
from headprune.data.subsets import dev_subset
from headprune.engines.loading import GameMaker
from headprune.engines.model_game import ModelGame
from headprune.scoring.flip import flip
from headprune.scoring.sampling import Sampler
from headprune.scoring.shapley import estimate, open_sampling_state
from headprune.streams import Stream

EXAMPLES = 128
MOST_TOKENS = 28
TRUTH_SEED = 1000


class Case:
    """Short examples of one dev file, which make the truth affordable."""

    def __init__(self, checkpoint: Path, file: Path, task: str, output: Path, precision: Precision = "bf16") -> None:
        game_for, encoding = GameMaker(checkpoint, task, precision, Compute()), Encoding(task=task)
        examples = read_dev(file, task, checkpoint)
        lengths = game_for(examples, encoding).corpus.lengths
        short = [item for item, length in zip(examples.items, lengths, strict=True) if length <= MOST_TOKENS]
        self.game: ModelGame = game_for(dev_subset(Examples(short), EXAMPLES, seed=0), encoding)
        self._state, self._weights = output / "state", model_fingerprint(checkpoint)

    def state(self, name: str, seed: int) -> SamplingState:
        return open_sampling_state(self._state / name, self.game, self._weights, Shapley(), seed)

    def run(self, name: str, options: Shapley, seed: int = 0) -> tuple[pd.DataFrame, float]:
        state = self.state(name, seed)
        return estimate(self.game, options, seed, state, (0, 1)), state.cost["flops"]

    def truth(self, rounds: int, suspect_rounds: int) -> pd.DataFrame:
        """All heads for `rounds`, then those that look negative for `suspect_rounds`: some do so by luck."""
        table = self._long_run(rounds, np.arange(self.game.size))
        if suspect_rounds > rounds:
            suspects = np.flatnonzero(table["value"] < -table["error"])
            table.loc[suspects] = self._long_run(suspect_rounds, suspects)
        return table

    def _long_run(self, rounds: int, heads: np.ndarray) -> pd.DataFrame:
        """The values for these very examples, so that only the choice of coalitions is an error."""
        draws = rounds * EXAMPLES
        sampler = Sampler(self.game, Shapley().truncation, TRUTH_SEED, self.state("truth", TRUTH_SEED))
        values = flip(sampler, Shapley(bandit=False, samples=draws), heads)[["value"]]
        sampler.state.save()
        rows, coalitions = sampler.draws(Stream.FLIP, draws)
        marginals = sampler.state.measurements("flip", draws, self.game.size) * sampler.counts(coalitions)
        variance = pd.DataFrame(marginals[:, heads]).groupby(rows).var().sum().to_numpy()
        return values.assign(error=np.sqrt(variance / rounds) / self.game.denominators.sum())


def harm_found(table: pd.DataFrame, truth: pd.DataFrame) -> dict[str, float]:
    """A head is found when exact marginals give it a negative value; truly negative when 2 errors below zero."""
    found = (table["source"] == "exact") & (table["value"] < 0)
    harm = -truth["value"].clip(upper=0)
    certain = harm * (harm > 2 * truth["error"])
    return {
        "true_negative_heads": int((certain > 0).sum()),
        "found": certain[found].sum() / certain.sum(),
        "found_of_all_negative": harm[found].sum() / harm.sum(),
        "measured": certain[table["source"] == "exact"].sum() / certain.sum(),
    }


def error_curves(case: Case, truth: pd.DataFrame, default: tuple[pd.DataFrame, float]) -> Iterator[dict[str, Any]]:
    """Each point is the root mean square error over all heads, and over the truly negative ones."""
    negative = (truth["value"] < -2 * truth["error"]).to_numpy()

    def point(name: str, values: np.ndarray, flops: float) -> dict[str, Any]:
        squares = (values - truth["value"].to_numpy()) ** 2
        return {
            "estimator": name,
            "flops": flops,
            "all": squares.mean() ** 0.5,
            "negative": squares[negative].mean() ** 0.5,
        }

    budgets = [Shapley(estimator="screened", samples=count, screen_samples=2 * count) for count in (64, 128, 256)]
    budgets += [Shapley(estimator="flip", samples=count) for count in (64, 128, 256)]
    budgets += [Shapley(estimator="permutation", permutations=count) for count in (2, 3, 4)]
    for options in budgets:
        # One state for an estimator's rising budgets, so its cost is the running total.
        table, flops = case.run(f"curve-{options.estimator}", options)
        yield point(options.estimator, table["value"].to_numpy(), flops)
    yield point("screened", default[0]["value"].to_numpy(), default[1])
    for name in APPROXIMATORS:
        for values, flops in shapiq_values(case.game, name, budgets=(150, 300)):
            yield point(f"shapiq {name}", values, flops)


def precision_shift(bf16: Case, fp32: Case, default: pd.DataFrame) -> dict[str, float]:
    """On the default's candidates, with the same draws on both sides: stopping at different times would add noise."""
    heads, tables = np.flatnonzero(default["source"] == "exact"), []
    for case in (bf16, fp32):
        sampler = Sampler(case.game, Shapley().truncation, 0, case.state("default", 0))
        tables.append(flip(sampler, Shapley(bandit=False, samples=case.game.corpus.task.default_samples), heads))
        sampler.state.save()
    shift = (tables[0]["value"] - tables[1]["value"]).abs() / (tables[1]["upper"] - tables[1]["value"])
    return {"heads": len(heads), "outside": (shift > 1).sum(), "median_shift": shift.median(), "largest": shift.max()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("--task", default="token_classification")
    parser.add_argument("--rounds", type=int, default=8, help="passes over the examples for the truth")
    parser.add_argument("--suspect-rounds", type=int, default=0, help="passes for the heads that look negative")
    parser.add_argument("--curves", action="store_true", help="also compare estimators, and bf16 with fp32")
    parser.add_argument("--output", type=Path, default=Path("benchmarks/output"))
    given = parser.parse_args()
    case = Case(given.checkpoint, given.file, given.task, given.output)
    truth = case.truth(given.rounds, given.suspect_rounds)
    default, flops = case.run("default", Shapley(estimator="screened"))
    tables = {"found": pd.DataFrame([{"case": given.name, "flops": flops, **harm_found(default, truth)}])}
    print(tables["found"].to_string(), flush=True)
    if given.curves:
        tables["errors"] = pd.DataFrame(error_curves(case, truth, (default, flops)))
        tables["errors"]["truth_error"] = (truth["error"] ** 2).mean() ** 0.5
        in_fp32 = Case(given.checkpoint, given.file, given.task, given.output, "fp32")
        tables["precision"] = pd.DataFrame([precision_shift(case, in_fp32, default)])
    for kind, table in tables.items():
        write_table(given.output / f"{kind}-{given.name}.tsv", table)
        print(table.to_string(index=False))


if __name__ == "__main__":
    main()
