"""Runs masks on test examples."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import starmap
from pathlib import Path

import numpy as np
from transformers import PreTrainedModel

from headprune.artifacts.fingerprints import ALGORITHMS, fingerprint
from headprune.artifacts.masks import Mask, gates_closing, mask_fingerprint, open_mask
from headprune.artifacts.outcomes import UNPRUNED, AnswerStore, Condition, Outcomes
from headprune.artifacts.records import ModelCard
from headprune.artifacts.scores import HeadScores
from headprune.engines.features import gaps, masked_answers
from headprune.engines.model_game import ModelGame
from headprune.progress import progress


def open_store(state: Path, card: Path, game: ModelGame) -> AnswerStore:
    """The store's name holds all that an answer depends on besides its mask, so stale answers are never found."""
    weights, corpus = ModelCard.load(card).fingerprint, game.corpus
    key = fingerprint(ALGORITHMS["evaluation"], weights, corpus.as_state_key(), corpus.encoding, str(game.dtype))
    return AnswerStore(state / "answers" / key)


def curve_masks(scores: HeadScores, method: str, language: str, points: int) -> dict[Condition, Mask]:
    """Close heads from the lowest score up. A curve shows a ranking, so heads with only a screen value take part."""
    layout, orders, masks = scores.model.layout, np.argsort(scores.rankings, kind="stable"), {}
    # Closer together at the start, where the gains are.
    for count in np.unique(np.round(np.linspace(0, 1, points) ** 2 * layout.size)).astype(int).tolist():
        gates, *replicates = (gates_closing(order[:count], layout) for order in orders)
        masks[Condition(method, language, count)] = Mask(gates, scores.model, replicates=tuple(replicates))
    return masks


def evaluate_masks(
    game: ModelGame,
    language: str,
    masks: dict[Condition, Mask],
    store: AnswerStore | None = None,
    later: Sequence[Mask] = (),
) -> Outcomes:
    """The masks beside the unpruned model. Those `later` share the pass, and their answers go to the store alone."""
    started, flops = time.monotonic(), game.flops
    masks = {UNPRUNED: open_mask(game.identity), **masks}
    answers = answers_under(game, [*masks.values(), *later], store)
    return _outcomes(game, language, dict(zip(masks, answers, strict=False)), started, flops)


def answers_under(game: ModelGame, masks: Sequence[Mask], store: AnswerStore | None) -> list[list[np.ndarray]]:
    """For each mask, each example's answer. A random mask's draws take the examples in turn, and so cost one pass."""
    rows = np.arange(len(game.corpus))
    distinct: dict[str, Mask] = {}
    wanted: dict[str, np.ndarray] = {}
    turns = []  # for each mask, its draws' fingerprints
    for mask in masks:
        draws = [replace(mask, gates=gates, replicates=()) for gates in (mask.gates, *mask.replicates)]
        turns.append([mask_fingerprint(draw) for draw in draws])
        for turn, (key, draw) in enumerate(zip(turns[-1], draws, strict=True)):
            distinct[key], wanted[key] = draw, np.union1d(wanted.get(key, rows[:0]), rows[turn :: len(draws)])
    known = {key: store.load(key) if store else {} for key in distinct}
    parts = list(gaps(wanted, known))
    with progress("testing", sum(len(lacking) for _, lacking in parts), "example") as bar:
        for keys, lacking in parts:
            for key, found in zip(keys, _run(game, [distinct[key] for key in keys], lacking), strict=True):
                known[key] |= found
                if store:
                    store.save(key, known[key])
            bar.update(len(lacking))
    return [[known[keys[row % len(keys)]][row] for row in rows.tolist()] for keys in turns]


def _run(game: ModelGame, masks: list[Mask], rows: np.ndarray) -> list[dict[int, np.ndarray]]:
    if not game.corpus.generates:
        return masked_answers(game, masks, rows)
    found = game.predict(np.stack([mask.gates for mask in masks]), rows)
    return [dict(zip(rows.tolist(), answers, strict=True)) for answers in found]


def evaluate(game: ModelGame, language: str, conditions: dict[Condition, np.ndarray]) -> Outcomes:
    """For bare gates: [layers, heads], or [examples, layers, heads] where each example has its own."""
    if all(gates.ndim == 2 for gates in conditions.values()):
        return evaluate_masks(game, language, {key: Mask(gates, game.identity) for key, gates in conditions.items()})
    started, flops, shape = time.monotonic(), game.flops, (len(game.corpus), game.size)
    conditions = {UNPRUNED: open_mask(game.identity).gates, **conditions}
    answers = game.predict_each(
        np.stack([np.broadcast_to(gates.reshape(-1, game.size), shape) for gates in conditions.values()])
    )
    return _outcomes(game, language, dict(zip(conditions, answers, strict=True)), started, flops)


def _outcomes(
    game: ModelGame, language: str, predicted: dict[Condition, list[np.ndarray]], started: float, flops: int
) -> Outcomes:
    cost = {"flops": game.flops - flops, "seconds": time.monotonic() - started}
    about = {"precision": str(game.dtype).removeprefix("torch."), "device": game.device.type, **cost}
    corpus = game.corpus
    whole = {key: list(starmap(corpus.whole_answer, enumerate(answers))) for key, answers in predicted.items()}
    gold = corpus.whole_gold if corpus.task.per_token else game.gold
    return Outcomes(language, corpus.labels, game.groups, gold, whole, about)


def evaluate_rival(
    game: ModelGame, rival: PreTrainedModel, method: str, language: str, store: AnswerStore | None = None
) -> Outcomes:
    """Outcomes in which another model's answers take the place of a mask's."""
    outcomes = evaluate_masks(game, language, {}, store)
    (predicted,) = ModelGame(rival, game.corpus, game.dtype, game.batch_tokens).predict(np.ones((1, game.size)))
    whole = list(starmap(game.corpus.whole_answer, enumerate(predicted)))
    return replace(outcomes, predicted={**outcomes.predicted, Condition(method, language, 0): whole})
