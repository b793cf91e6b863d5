"""shapiq's estimators on the truncated game.

shapiq has no truncation, so coalitions under m heads get a constant: the mean value at m. That game's Shapley
values are the truncated ones times (n - m) / n, plus a few marginals at the edge (under 1% of the weight).
Small coalitions, repeats and the constant cost shapiq nothing here.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from headprune.engines.game import Game

APPROXIMATORS = ("KernelSHAP", "PermutationSamplingSV", "SVARM")
_DRAWS_FOR_CONSTANT = 16


def shapiq_values(game: Game, approximator: str, budgets: Sequence[int]) -> Iterator[tuple[np.ndarray, float]]:
    """Values and their cost in FLOPs, for each budget of coalitions."""
    import shapiq

    size, fewest = game.size, (game.size + 1) // 2
    rows = np.arange(len(game.denominators))
    known: dict[bytes, float] = {}

    def value(coalition: np.ndarray) -> float:
        if coalition.tobytes() not in known:
            gates = np.broadcast_to(coalition, (1, len(rows), size))
            known[coalition.tobytes()] = game.play(rows, gates).sum() / game.denominators.sum()
        return known[coalition.tobytes()]

    before = game.flops
    value(np.ones(size, bool))
    flops_each = game.flops - before
    random = np.random.default_rng(0)
    # Every example gets its own coalition of m heads, which pins the mean down quickly.
    edge = random.random((_DRAWS_FOR_CONSTANT, len(rows), size)).argsort(-1) < fewest
    constant = game.play(rows, edge).sum(1).mean() / game.denominators.sum()
    for budget in budgets:
        asked: set[bytes] = set()

        def truncated(coalitions: np.ndarray, asked: set[bytes] = asked) -> np.ndarray:
            coalitions = np.atleast_2d(coalitions).astype(bool)
            asked.update(each.tobytes() for each in coalitions if each.sum() >= fewest)
            return np.array([value(each) - constant if each.sum() >= fewest else 0.0 for each in coalitions])

        result = getattr(shapiq, approximator)(n=size, random_state=0).approximate(budget, truncated)
        yield (
            np.array([result[(head,)] for head in range(size)]) * size / (size - fewest + 0.5),
            len(asked) * flops_each,
        )
