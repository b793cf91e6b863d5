"""Time to the same standard error for text classification: `screened` over `guided`, on the former's candidates.

`guided` is read from a study's table. `screened` runs here on a part of its draws, and its cost is scaled up.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from headprune.artifacts.scores import HeadScores
from headprune.config.options import Compute, Encoding, Shapley
from headprune.games.loading import load_game
from headprune.scoring.flip import flip
from headprune.scoring.sampling import Sampler
from headprune.scoring.screened import candidate_count, screen

SCREEN_DRAWS, FLIP_DRAWS = 256, 128


def variance_of_a_draw(table: pd.DataFrame, shares: np.ndarray) -> float:
    """The mean over the heads, without the change that an interval imagines."""
    return float(np.mean((shares**2).sum(1) * table["samples"]))


def main(checkpoint: Path, results: Path, language: str) -> None:
    scores, defaults = HeadScores.load(results / f"scores/shapley/{language}.parquet"), Shapley()
    assert scores.about["estimator"] == "guided" and scores.shares is not None
    dev = results / f"examples/dev/{language}.parquet"
    game = load_game(checkpoint, dev, Encoding(task="text_classification"), defaults.precision, Compute(device="cpu"))
    screening, flipping = (Sampler(game, defaults.truncation, seed=0) for _ in range(2))
    bounds = screen(screening, SCREEN_DRAWS)["lower"].to_numpy()
    candidates = np.sort(np.argsort(bounds)[: candidate_count(defaults, game.size)])
    exact = flip(flipping, Shapley(samples=FLIP_DRAWS, bandit=False), candidates)

    guided = scores.table.iloc[candidates]
    guided_variance = variance_of_a_draw(guided, scores.shares[candidates])
    exact_variance = variance_of_a_draw(exact, np.stack(exact["shares"].tolist()))
    print(f"variance of a draw: exact {exact_variance:.4f}, guided {guided_variance:.4f}")
    # Both are scaled to the error that guided reaches with the default number of draws.
    draws = game.corpus.task.default_samples
    for unit in ("seconds", "flops"):
        ours = scores.about[unit] * draws / scores.table["samples"].max()
        screened = screening.ledger.cost[unit] * defaults.screen_samples / SCREEN_DRAWS
        screened += flipping.ledger.cost[unit] * draws * exact_variance / guided_variance / FLIP_DRAWS
        print(f"{unit}: screened {screened:.4g}, guided {ours:.4g}, {screened / ours:.2f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("results", type=Path, help="a study with the default estimator")
    parser.add_argument("language")
    main(**vars(parser.parse_args()))
