"""Runs masks on test examples."""

import time
from dataclasses import replace

import numpy as np
from transformers import PreTrainedModel

from headprune.artifacts.masks import Mask, gates_closing
from headprune.artifacts.outcomes import UNPRUNED, Condition, Outcomes
from headprune.artifacts.scores import HeadScores
from headprune.games.features import masked_answers
from headprune.games.model_game import ModelGame


def mask_conditions(mask: Mask, method: str, language: str) -> dict[Condition, np.ndarray]:
    """A condition for the mask, and one for each further draw of a random mask."""
    draws = (mask.gates, *mask.replicates)
    return {Condition(method, language, mask.pruned, replicate): gates for replicate, gates in enumerate(draws)}


def curve_conditions(scores: HeadScores, method: str, language: str, points: int) -> dict[Condition, np.ndarray]:
    """Close heads from the lowest score up. A curve shows a ranking, so heads with only a screen value take part."""
    # Closer together at the start, where the gains are.
    counts = np.unique(np.round(np.linspace(0, 1, points) ** 2 * scores.model.layout.size)).astype(int).tolist()
    return {
        Condition(method, language, count, replicate): gates_closing(
            np.argsort(values, kind="stable")[:count], scores.model.layout
        )
        for count in counts
        for replicate, values in enumerate(scores.rankings)
    }


def evaluate(game: ModelGame, language: str, conditions: dict[Condition, np.ndarray]) -> Outcomes:
    """A condition's gates are [layers, heads], or [examples, layers, heads] where each example has its own."""
    started, flops = time.monotonic(), game.flops
    conditions = {UNPRUNED: np.ones(game.layout.shape, np.float32), **conditions}
    if all(gates.ndim == 2 for gates in conditions.values()):
        answers = game.predict(np.stack(list(conditions.values())))
    else:
        shape = (len(game.corpus), game.size)
        answers = game.predict_each(
            np.stack([np.broadcast_to(gates.reshape(-1, game.size), shape) for gates in conditions.values()])
        )
    return _outcomes(game, language, dict(zip(conditions, answers, strict=True)), started, flops)


def evaluate_options(game: ModelGame, language: str, masks: dict[str, Mask]) -> Outcomes:
    """The same for an encoder's masks by name, which may also change neurons, the output layer or `label_piece`."""
    started, flops = time.monotonic(), game.flops
    conditions = {UNPRUNED: Mask(np.ones(game.layout.shape, np.float32), game.identity)}
    conditions |= {Condition(name, language, mask.pruned): mask for name, mask in masks.items()}
    answers = [[found[row] for row in range(len(found))] for found in masked_answers(game, list(conditions.values()))]
    return _outcomes(game, language, dict(zip(conditions, answers, strict=True)), started, flops)


def _outcomes(
    game: ModelGame, language: str, predicted: dict[Condition, list[np.ndarray]], started: float, flops: int
) -> Outcomes:
    cost = {"flops": game.flops - flops, "seconds": time.monotonic() - started}
    about = {"precision": str(game.dtype).removeprefix("torch."), "device": game.device.type, **cost}
    return Outcomes(language, game.corpus.labels, game.groups, game.gold, predicted, about)


def evaluate_rival(game: ModelGame, rival: PreTrainedModel, method: str, language: str) -> Outcomes:
    """Outcomes in which another model's answers take the place of a mask's."""
    outcomes = evaluate(game, language, {})
    (predicted,) = ModelGame(rival, game.corpus, game.dtype, game.batch_tokens).predict(np.ones((1, game.size)))
    return replace(outcomes, predicted={**outcomes.predicted, Condition(method, language, 0): predicted})
