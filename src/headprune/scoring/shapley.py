"""Shapley values of a model's heads, with sampling state kept on disk."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from headprune.artifacts.fingerprints import fingerprint
from headprune.artifacts.ledger import Ledger
from headprune.artifacts.scores import HeadScores
from headprune.artifacts.versions import MARGINALS
from headprune.config.options import Shapley
from headprune.games.method_input import MethodInput
from headprune.games.model_game import ModelGame
from headprune.scoring.flip import flip
from headprune.scoring.guided import guided
from headprune.scoring.permutation import permutation
from headprune.scoring.sampling import Sampler
from headprune.scoring.screened import screen, screened

ESTIMATORS: dict[str, Callable[[Sampler, Shapley], pd.DataFrame]] = {
    "screened": screened,
    "guided": guided,
    "flip": flip,
    "permutation": permutation,
}


def open_ledger(
    stem: Path, game: ModelGame, weights: str, options: Shapley, seed: int, parts: Sequence[Path] = ()
) -> Ledger:
    """The ledger's name holds all that a measurement depends on, and no budget, so stale state is never found."""
    corpus = game.corpus
    examples = (corpus.as_state_key(), corpus.groups.tolist(), corpus.label_weights.tolist())
    key = fingerprint(MARGINALS, weights, examples, str(game.dtype), options.truncation, seed)
    ledger = Ledger(stem.with_name(f"{stem.name}-{key}.npz"))
    for part in parts:
        ledger.absorb(part)
    return ledger


def estimate(
    game: ModelGame, options: Shapley, seed: int, ledger: Ledger, shard: tuple[int, int] | None
) -> pd.DataFrame:
    """The rows of one shard (index, count) of the heads. Without a shard, only the screen that shards share."""
    options = options.model_copy(update={"samples": options.samples or game.corpus.task.default_samples})
    try:
        if shard is None:
            return screen(Sampler(game, options.truncation, seed, ledger), options.screen_samples)
        return ESTIMATORS[options.estimator](Sampler(game, options.truncation, seed, ledger, shard), options)
    finally:
        ledger.save()


def shapley_scores(game: ModelGame, options: Shapley, seed: int, ledger: Ledger) -> HeadScores:
    """Every head's value and interval. Only what `ledger` lacks is measured."""
    table = estimate(game, options, seed, ledger, shard=(0, 1))
    about = {"estimator": options.estimator, "precision": str(game.dtype).removeprefix("torch."), **ledger.cost}
    shares = _by_example(table.pop("shares"), game.groups) if "shares" in table else None
    return replace(HeadScores.of(table, game.identity, "shapley", about), shares=shares)


def _by_example(shares: pd.Series, groups: np.ndarray) -> np.ndarray:
    """[heads, examples], with a group's share at its first example. In parallel data that is every language's row."""
    first_rows, placed = np.unique(groups, return_index=True)[1], np.zeros((len(shares), len(groups)), np.float32)
    for head, by_group in enumerate(shares):
        placed[head, first_rows[: len(by_group)]] = by_group
    return placed


def shapley(given: MethodInput) -> HeadScores:
    """The same, with no state on disk."""
    return shapley_scores(given.game, given.options, given.seed, Ledger())
