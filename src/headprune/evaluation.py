"""Runs masks on test examples."""

import time
from dataclasses import replace

import numpy as np
from transformers import PreTrainedModel

from headprune.artifacts.masks import Mask, closing
from headprune.artifacts.outcomes import UNPRUNED, Outcomes, Run
from headprune.artifacts.scores import HeadScores
from headprune.games.model_game import ModelGame


def mask_runs(mask: Mask, method: str, language: str) -> dict[Run, np.ndarray]:
    draws = (mask.gates, *mask.replicates)
    return {Run(method, language, mask.pruned, replicate): gates for replicate, gates in enumerate(draws)}


def curve_runs(scores: HeadScores, method: str, language: str, points: int) -> dict[Run, np.ndarray]:
    """Close heads from the lowest score up. A curve shows a ranking, so heads with only a screen value take part."""
    # Closer together at the start, where the gains are.
    counts = np.unique(np.round(np.linspace(0, 1, points) ** 2 * scores.model.layout.size)).astype(int).tolist()
    return {
        Run(method, language, count, replicate): closing(np.argsort(values, kind="stable")[:count], scores.model.layout)
        for count in counts
        for replicate, values in enumerate(scores.rankings)
    }


def evaluate(game: ModelGame, language: str, runs: dict[Run, np.ndarray]) -> Outcomes:
    """A run's gates are [layers, heads], or [examples, layers, heads] where each example has its own."""
    started, flops = time.monotonic(), game.flops
    runs = {UNPRUNED: np.ones(game.layout.shape, np.float32), **runs}
    if all(gates.ndim == 2 for gates in runs.values()):
        answers = game.predict(np.stack(list(runs.values())))
    else:
        shape = (len(game.corpus), game.size)
        answers = game.predict_each(
            np.stack([np.broadcast_to(gates.reshape(-1, game.size), shape) for gates in runs.values()])
        )
    predicted = dict(zip(runs, answers, strict=True))
    cost = {"flops": game.flops - flops, "seconds": time.monotonic() - started}
    about = {"precision": str(game.dtype).removeprefix("torch."), "device": game.device.type, **cost}
    return Outcomes(language, game.corpus.labels, game.groups, game.gold, predicted, about)


def evaluate_rival(game: ModelGame, rival: PreTrainedModel, method: str, language: str) -> Outcomes:
    """Outcomes in which another model's answers take the place of a mask's."""
    outcomes = evaluate(game, language, {})
    (predicted,) = ModelGame(rival, game.corpus, game.dtype, game.batch_tokens).predict(np.ones((1, game.size)))
    return replace(outcomes, predicted={**outcomes.predicted, Run(method, language, 0): predicted})
