"""An encoder's answers under masks, and the features that its output layer reads, on which a refit needs no pass."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from headprune.artifacts.masks import Mask
from headprune.engines.model_game import ModelGame
from headprune.errors import InputError
from headprune.models.anatomy import output_layer
from headprune.models.corpus import Positions
from headprune.models.gates import gated, output_features
from headprune.models.masking import output_change
from headprune.progress import progress

# From a variant's place, its logits and its features to tensors, all with a row per position.
_Read = Callable[[int, Tensor, Tensor | None], list[Tensor]]
# As a share of the terms that add up to a logit: a few roundings to bf16.
_HALF_PRECISION_ERROR = 0.02
Key = TypeVar("Key")


def all_features(game: ModelGame, gates: np.ndarray) -> list[Tensor]:
    """For each of the gates [variants, layers, heads]: [positions, features] on the CPU, example after example."""

    def checked(_: int, logits: Tensor, features: Tensor | None) -> list[Tensor]:
        assert features is not None
        own = stock_logits(game, features)
        # Near a tie the terms cancel, but their rounding errors do not.
        terms = functional.linear(features.abs(), output_layer(game.model).weight.to(features).abs()) + own.abs()
        if own.shape != logits.shape or (own - logits).abs().gt(_HALF_PRECISION_ERROR * terms + 1e-4).any():
            raise InputError(
                "The model's logits are not those of its last linear layer, so that layer cannot be refitted. Remove "
                "hooks from the task head, and merge its adapters."
            )
        return [features]

    rows = np.arange(len(game.corpus))
    found = _read_positions(game, gates, None, rows, checked, with_features=True)
    return [torch.cat([by_row[row] for row in rows.tolist()]) for by_row in found]


def stock_logits(game: ModelGame, features: Tensor) -> Tensor:
    """From [positions, features] to [positions, labels], by the model's own output layer."""
    layer = output_layer(game.model)
    return functional.linear(
        features, layer.weight.to(features), None if layer.bias is None else layer.bias.to(features)
    )


def masked_answers(
    game: ModelGame, masks: Sequence[Mask], rows: np.ndarray | None = None
) -> list[dict[int, np.ndarray]]:
    """For each mask, each row's label ids. Masks share a forward pass as far up as they are alike."""
    rows = np.arange(len(game.corpus)) if rows is None else rows
    alike = defaultdict(list)
    for place, mask in enumerate(masks):
        alike[None if mask.neurons is None else mask.neurons.tobytes(), mask.label_piece, id(mask.weights)].append(
            place
        )
    answers: dict[int, dict[int, np.ndarray]] = {}
    for places in alike.values():
        answers |= dict(zip(places, _answers(game, [masks[place] for place in places], rows), strict=True))
    return [answers[place] for place in range(len(masks))]


def _answers(game: ModelGame, masks: list[Mask], rows: np.ndarray) -> list[dict[int, np.ndarray]]:
    """For masks that differ only in their heads and their output layer."""
    gates, variants = np.unique(np.stack([mask.gates for mask in masks]), axis=0, return_inverse=True)
    changes = {place: output_change(game.model, mask) for place, mask in enumerate(masks) if mask.output}

    def labels(variant: int, logits: Tensor, features: Tensor | None) -> list[Tensor]:
        found = []
        for place in np.flatnonzero(variants == variant).tolist():
            change = functional.linear(features, *changes[place]) if place in changes and features is not None else 0
            found.append((logits + change).argmax(-1).int())
        return found

    first = masks[0]
    found = _read_positions(
        game.with_label_piece(first.label_piece),
        gates,
        first if first.weights or first.neurons is not None else None,
        rows,
        labels,
        bool(changes),
    )
    by_place = dict(zip(np.argsort(variants, kind="stable").tolist(), found, strict=True))
    return [{row: ids.numpy() for row, ids in by_place[place].items()} for place in range(len(masks))]


def _read_positions(
    game: ModelGame, gates: np.ndarray, beyond_heads: Mask | None, rows: np.ndarray, read: _Read, with_features: bool
) -> list[dict[int, Tensor]]:
    """Each tensor that `read` gives, variant after variant, on the CPU and split by row."""
    forward = _forward(game, gates, beyond_heads)

    def run(batch: np.ndarray) -> list[Tensor]:
        positions = game.corpus.positions(rows[batch], game.device)
        model, tensors = game.model if beyond_heads else game.engine.model, []
        with torch.no_grad(), ExitStack() as hooks:
            seen = hooks.enter_context(output_features(model)) if with_features else []
            for variant, logits in enumerate(forward(rows[batch], positions)):
                features = game.corpus.at_positions(seen.pop(), rows[batch], positions) if seen else None
                tensors += [each.cpu() for each in read(variant, logits, features)]
        return tensors

    found: dict[int, dict[int, Tensor]] = defaultdict(dict)
    with progress(f"running {len(gates)} masks", len(rows), "example") as bar:
        for batch, tensors in game.in_batches(rows, run):
            sizes = [len(game.gold[row]) for row in rows[batch]]
            for place, tensor in enumerate(tensors):
                found[place].update(zip(rows[batch].tolist(), tensor.split(sizes), strict=True))
            bar.update(len(batch))
    return list(found.values())


def _forward(
    game: ModelGame, gates: np.ndarray, beyond_heads: Mask | None
) -> Callable[[np.ndarray, Positions], Iterator[Tensor]]:
    """`beyond_heads` is a mask with neuron gates or tuned weights, which only the stock forward pass can take."""
    if beyond_heads is None:
        return lambda rows, positions: game.variants(rows, positions, gates)
    heads = torch.tensor(gates, dtype=torch.float32, device=game.device)
    neurons = None if beyond_heads.neurons is None else torch.tensor(beyond_heads.neurons).to(heads)

    def stock_forward(rows: np.ndarray, positions: Positions) -> Iterator[Tensor]:
        for variant in heads:
            with gated(game.model, variant, neurons, weights=beyond_heads.weights):
                logits = game.corpus.logits_at(game.model, rows, positions)
            yield logits

    return stock_forward


def gaps(
    wanted: Mapping[Key, np.ndarray], known: Mapping[Key, Mapping[int, object]]
) -> Iterator[tuple[list[Key], np.ndarray]]:
    """Sets of masks, each with the rows that lack exactly those. Running a set together lets it share its layers."""
    lacking = defaultdict(list)
    for key, rows in wanted.items():
        for row in rows.tolist():
            if row not in known[key]:
                lacking[row].append(key)
    alike = defaultdict(list)
    for row in sorted(lacking):
        alike[tuple(lacking[row])].append(row)
    for keys, rows_of_set in alike.items():
        yield list(keys), np.array(rows_of_set)
