"""Our speed against the paper's procedure, both sides in one run, on a CPU."""

import argparse
import copy
import platform
import resource
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from captum_peer import reference_flops, seconds_per_evaluation
from cases import read_dev

from headprune.artifacts.examples import Examples
from headprune.artifacts.sampling_state import SamplingState
from headprune.artifacts.tables import write_table
from headprune.config.blocks import Compute, Encoding, Shapley
from headprune.data.subsets import dev_subset
from headprune.engines.dense import Dense
from headprune.engines.loading import GameMaker
from headprune.engines.model_game import ModelGame
from headprune.models.devices import pick_dtype
from headprune.scoring.flip import flip
from headprune.scoring.sampling import Sampler
from headprune.scoring.shapley import shapley_scores
from headprune.streams import Stream

ENCODING = Encoding(task="token_classification")
DEV_SIZE = 512


def load(checkpoint: Path, dev: Examples) -> ModelGame:
    return GameMaker(checkpoint, ENCODING.task, "auto", Compute(device="cpu"))(dev, ENCODING)


def matrix_rate(dtype: torch.dtype) -> float:
    """The best FLOP/s over large squares and the layers' own shapes, both plain and prepacked."""
    best = 0.0
    for rows, inner, outer in [(2048, 2048, 2048), (4096, 4096, 4096), (1536, 768, 3072), (1536, 3072, 768)]:
        left, weight = torch.randn(rows, inner).to(dtype), torch.randn(outer, inner).to(dtype)
        packed = Dense(weight, None, dtype, lambda _: None)
        names = {"left": left, "weight": weight, "packed": packed}
        seconds = min(
            min(timeit.repeat(code, globals=names, repeat=6, number=1)) for code in ("left @ weight.T", "packed(left)")
        )
        best = max(best, 2 * rows * inner * outer / seconds)
    return best


def one_head_a_layer(game: ModelGame) -> np.ndarray:
    layers, heads = game.layout.shape
    return np.arange(layers) * heads + np.random.default_rng(0).integers(heads, size=layers)


def time_flips(game: ModelGame, samples: int, heads: np.ndarray) -> tuple[float, int]:
    """Seconds and FLOPs of the estimator itself, with its unflipped run."""
    game.play(np.arange(8), np.ones((1, 8, game.size)))
    started, before = time.perf_counter(), game.flops
    flip(Sampler(game, 0.5, 0), Shapley(samples=samples, bandit=False), heads)
    return time.perf_counter() - started, game.flops - before


def one_marginal(game: ModelGame, samples: int) -> np.ndarray:
    """Seconds and FLOPs on all the sentences, the mean over one head a layer, with a 48th of the unflipped run."""
    heads, rows = one_head_a_layer(game), Sampler(game, 0.5, 0).draws(Stream.FLIP, samples)[0]
    total = np.array(time_flips(game, samples, heads))
    started, before = time.perf_counter(), game.flops
    game.play(rows, np.ones((1, samples, game.size)))
    unflipped = np.array([time.perf_counter() - started, game.flops - before])
    lengths = game.corpus.lengths
    return ((total - unflipped) / len(heads) + unflipped / 48) * lengths.sum() / lengths[rows].sum()


def variance_ratios(game: ModelGame, coalitions: int, examples: int) -> np.ndarray:
    """For one head a layer: a marginal's variance with one shared coalition, over that with one an example.

    Over N examples these are N·v + N(N-1)·c and N·v, where v is an example's variance over coalitions and c the
    covariance of two examples. Both come from a grid of coalitions × examples.
    """
    heads, rows = one_head_a_layer(game)[::-1], np.arange(examples)
    marginals = []
    for coalition in Sampler(game, 0.5, seed=1).draws(Stream.FLIP, coalitions)[1]:
        gates = np.tile(coalition, (1 + len(heads), examples, 1))
        gates[1 + np.arange(len(heads)), :, heads] ^= True
        outcomes = game.play(rows, gates)
        marginals.append(np.where(coalition[heads], -1, 1)[:, None] * (outcomes[1:] - outcomes[0]))
    grid = np.array(marginals)  # [coalitions, heads, examples]
    own, shared = grid.var(0, ddof=1).sum(1), grid.sum(2).var(0, ddof=1)
    return np.maximum(1 + (shared / own - 1) * (DEV_SIZE - 1) / (examples - 1), 0)


def whole_job(checkpoint: Path, dev: Examples) -> dict[str, float]:
    return shapley_scores(load(checkpoint, dev), Shapley(estimator="screened"), 0, SamplingState()).about


def top_flips(checkpoint: Path, dev: Examples) -> dict[str, float]:
    game = load(checkpoint, dev)
    return {"seconds": time_flips(game, len(dev.items), one_head_a_layer(game)[-1:])[0]}


def _with_peak(work: Callable[..., dict[str, float]], *arguments: Any) -> dict[str, float]:
    return {**work(*arguments), "gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9}


def in_new_process(work: Callable[..., dict[str, float]], *arguments: Any) -> dict[str, float]:
    """With its peak memory, and a wall time that includes imports and loading."""
    started = time.perf_counter()
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return {**pool.submit(_with_peak, work, *arguments).result(), "wall": time.perf_counter() - started}


def measure_job(checkpoint: Path, dev: Examples) -> dict[str, float]:
    job = in_new_process(whole_job, checkpoint, dev)
    small, large = (in_new_process(top_flips, checkpoint, Examples(dev.items * times)) for times in (1, 10))
    return {
        "whole job (s)": job["wall"],
        "whole job (FLOPs)": job["flops"],
        "whole job (GFLOP/s)": job["flops"] / job["seconds"] / 1e9,
        "whole job, peak memory (GB)": job["gigabytes"],
        "ten times the dev size, time ratio": large["seconds"] / small["seconds"],
        "ten times the dev size, memory ratio": large["gigabytes"] / small["gigabytes"],
    }


def measure_marginal(game: ModelGame) -> dict[str, float]:
    model, corpus, rate = game.model, game.corpus, matrix_rate(game.dtype)
    reference = seconds_per_evaluation(model, corpus, np.arange(32), pad_to_128=True)
    # Four of the 16 length-sorted batches, so the peer also gets sorting.
    sorted_rows = np.argsort(corpus.lengths).reshape(-1, 32)[[1, 6, 9, 14]].ravel()
    fixed = seconds_per_evaluation(copy.deepcopy(model).to(game.dtype), corpus, sorted_rows, pad_to_128=False)
    in_fp32 = one_marginal(ModelGame(model, corpus), 128)
    marginal, marginal_flops = in_fp32 if game.dtype == torch.float32 else one_marginal(game, DEV_SIZE)
    return {
        "matrix rate (GFLOP/s)": rate / 1e9,
        "reference evaluation (s)": reference,
        "reference evaluation (FLOPs)": reference_flops(model, corpus),
        "peer with its cheap fixes (s)": fixed,
        "our marginal (s)": marginal,
        "our marginal (FLOPs)": marginal_flops,
        "marginal, peer over ours": reference / marginal,
        "marginal, peer over ours, both fp32": reference / in_fp32[0],
        "marginal, fixed peer over ours": fixed / marginal,
        "share of the matrix rate": marginal_flops / marginal / rate,
    }


def measure(checkpoint: Path, dev: Examples, marginal_only: bool) -> dict[str, float]:
    # First, because a child's peak memory starts from its parent's.
    job = {} if marginal_only else measure_job(checkpoint, dev)
    game = load(checkpoint, dev)
    figures = measure_marginal(game)
    if marginal_only:
        return figures
    ratios = variance_ratios(game, coalitions=10, examples=64)
    median = float(np.median(ratios))
    return figures | {
        "variance ratio, lowest head": ratios.min(),
        "variance ratio, median head": median,
        "variance ratio, highest head": ratios.max(),
        "same error, peer over ours": median * figures["marginal, peer over ours"],
        "same error, fixed peer over ours": median * figures["marginal, fixed peer over ours"],
        "whole job (reference evaluations)": job["whole job (s)"] / figures["reference evaluation (s)"],
        **job,
    }


def print_profile(game: ModelGame) -> None:
    time_flips(game, 32, one_head_a_layer(game))
    with torch.profiler.profile() as profile:
        time_flips(game, 64, one_head_a_layer(game))
    times = pd.Series({event.key: event.self_cpu_time_total for event in profile.key_averages()})
    print((times / times.sum()).nlargest(10).map("{:.1%}".format).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="XLM-R base, tuned for tagging")
    parser.add_argument("file", type=Path, help="at least 512 Chinese dev sentences")
    parser.add_argument("--marginal-only", action="store_true", help="only what does not depend on the tuning")
    parser.add_argument("--profile", action="store_true", help="only where the time of our flips goes")
    given = parser.parse_args()
    dev = dev_subset(read_dev(given.file, ENCODING.task, given.checkpoint), DEV_SIZE, 0)
    if given.profile:
        print_profile(load(given.checkpoint, dev))
        return
    figures = measure(given.checkpoint, dev, given.marginal_only)
    write_table("benchmarks/output/speed.tsv", pd.DataFrame(figures.items(), columns=["measure", "value"]))
    dtype = pick_dtype("auto", torch.device("cpu"))
    print(f"\n{platform.machine()}, {dtype}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    print("The peer's times are scaled from 32 and 128 sentences, and our fp32 time from 128.")
    print("\n".join(f"{name:42}{value:.4g}" for name, value in figures.items()))


if __name__ == "__main__":
    main()
