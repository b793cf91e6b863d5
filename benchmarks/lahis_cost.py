"""What LAHIS scores cost, in forward passes over the same text."""

import argparse
import timeit
from pathlib import Path

import numpy as np

from headprune.config.blocks import Compute, Encoding
from headprune.engines.loading import load_game
from headprune.engines.method_input import MethodInput
from headprune.scoring.baselines import lahis


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="a study's base_model")
    parser.add_argument("examples", type=Path, help="one of its examples/dev files")
    given = parser.parse_args()
    encoding = Encoding(task="language_modeling", max_length=64)
    game = load_game(given.checkpoint, given.examples, encoding, "auto", Compute(device="cpu"))
    rows = np.arange(len(game.corpus))
    work = {
        "forward": lambda: game.play(rows, np.ones((1, len(rows), game.size))),
        "LAHIS": lambda: lahis(MethodInput(game, 0)),
    }
    costs = {}
    for name, run in work.items():
        before = game.flops
        costs[name] = np.array([min(timeit.repeat(run, repeat=3, number=1)), (game.flops - before) / 3])
        print(f"{name}: {costs[name][0]:.2f} s, {costs[name][1]:.3g} FLOPs in {game.dtype}")
    print("LAHIS in forward passes: {:.2f} by time, {:.2f} by FLOPs".format(*costs["LAHIS"] / costs["forward"]))


if __name__ == "__main__":
    main()
