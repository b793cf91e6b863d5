"""Shapley values of a model's heads, with sampling state kept on disk."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from headprune.artifacts.fingerprints import MARGINALS, fingerprint
from headprune.artifacts.sampling_state import SamplingState
from headprune.artifacts.scores import HeadScores, game_names
from headprune.config.blocks import Shapley
from headprune.engines.method_input import MethodInput
from headprune.engines.model_game import ModelGame
from headprune.scoring.flip import flip, screened
from headprune.scoring.guided import guided
from headprune.scoring.permutation import permutation
from headprune.scoring.sampling import Sampler
from headprune.scoring.slopes import screen, smooth

ESTIMATORS: dict[str, Callable[[Sampler, Shapley], pd.DataFrame]] = {
    "smooth": smooth,
    "screened": screened,
    "guided": guided,
    "flip": flip,
    "permutation": permutation,
}


def open_sampling_state(
    stem: Path, game: ModelGame, weights: str, settings: Shapley, seed: int, parts: Sequence[Path] = ()
) -> SamplingState:
    """The file's name holds all that a measurement depends on, and no budget, so stale state is never found."""
    corpus = game.corpus
    examples = (corpus.as_state_key(), corpus.groups.tolist(), corpus.label_weights.tolist())
    key = fingerprint(MARGINALS, weights, examples, str(game.dtype), settings.truncation, seed)
    state = SamplingState(stem.with_name(f"{stem.name}-{key}.npz"))
    for part in parts:
        state.absorb(part)
    return state


def estimate(
    game: ModelGame, settings: Shapley, seed: int, state: SamplingState, shard: tuple[int, int] | None
) -> pd.DataFrame:
    """The rows of one shard (index, count) of the heads. Without a shard, only the screen that shards share."""
    settings = settings.model_copy(update={"samples": settings.samples or game.corpus.task.default_samples})
    try:
        if shard is None:
            return screen(Sampler(game, settings.truncation, seed, state), settings.screen_samples)
        return ESTIMATORS[settings.estimator](Sampler(game, settings.truncation, seed, state, shard), settings)
    finally:
        state.save()


def shapley_scores(game: ModelGame, settings: Shapley, seed: int, state: SamplingState) -> HeadScores:
    """Every head's value and interval. Only what `state` lacks is measured."""
    table = estimate(game, settings, seed, state, shard=(0, 1))
    table["game"] = game_names(table["source"], game.corpus.generates)
    about = {"estimator": settings.estimator, "precision": str(game.dtype).removeprefix("torch."), **state.cost}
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
    return shapley_scores(given.game, given.settings, given.seed, SamplingState())
