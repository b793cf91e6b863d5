"""What an encoder's output layer reads at each slot. Any refit of that layer is then a product, not a forward pass."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from headprune.artifacts.masks import Mask
from headprune.engines.sliced import SlicedEngine
from headprune.games.model_game import ModelGame
from headprune.models.anatomy import output_layer
from headprune.models.corpus import Slots
from headprune.models.gates import output_features
from headprune.models.masking import output_change
from headprune.runtime.progress import progress

# From a variant's place and its features [slots, features] to any number of tensors with a row per slot.
_Read = Callable[[int, Tensor], list[Tensor]]


def all_features(game: ModelGame, gates: np.ndarray, neurons: np.ndarray | None = None) -> list[Tensor]:
    """For each of the gates [variants, layers, heads]: [slots, features] on the CPU, example after example."""
    rows = np.arange(len(game.corpus))
    found = _read_features(game, gates, neurons, rows, lambda _, features: [features])
    return [torch.cat([by_row[row] for row in rows.tolist()]) for by_row in found]


def stock_logits(game: ModelGame, features: Tensor) -> Tensor:
    """From [slots, features] to [slots, labels], by the model's own output layer."""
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
        alike[None if mask.neurons is None else mask.neurons.tobytes(), mask.label_piece].append(place)
    answers = {}
    for places in alike.values():
        answers |= dict(zip(places, _answers(game, [masks[place] for place in places], rows), strict=True))
    return [answers[place] for place in range(len(masks))]


def _answers(game: ModelGame, masks: list[Mask], rows: np.ndarray) -> list[dict[int, np.ndarray]]:
    """For masks that differ only in their heads and their output layer."""
    gates, variants = np.unique(np.stack([mask.gates for mask in masks]), axis=0, return_inverse=True)
    changes = [output_change(game.model, mask) for mask in masks]

    def labels(variant: int, features: Tensor) -> list[Tensor]:
        logits, own = stock_logits(game, features), np.flatnonzero(variants == variant)
        return [(logits + functional.linear(features, *changes[place])).argmax(-1).int() for place in own]

    found = _read_features(game.with_label_piece(masks[0].label_piece), gates, masks[0].neurons, rows, labels)
    by_place = dict(zip(np.argsort(variants, kind="stable").tolist(), found, strict=True))
    return [{row: ids.numpy() for row, ids in by_place[place].items()} for place in range(len(masks))]


def _read_features(
    game: ModelGame, gates: np.ndarray, neurons: np.ndarray | None, rows: np.ndarray, read: _Read
) -> list[dict[int, Tensor]]:
    """Each tensor that `read` gives, variant after variant, on the CPU and split by row."""
    forward = _forward(game, gates, neurons)

    def run(batch: np.ndarray) -> list[Tensor]:
        slots = game.corpus.slots(rows[batch], game.device)
        with torch.no_grad(), output_features(game.model if neurons is not None else game.engine.model) as seen:
            passes = enumerate(forward(rows[batch], slots))
            return [each.cpu() for variant, _ in passes for each in read(variant, slots.read(seen.pop()))]

    found: dict[int, dict[int, Tensor]] = defaultdict(dict)
    with progress(f"running {len(gates)} masks", len(rows), "example") as bar:
        for batch, tensors in game.in_batches(rows, run):
            sizes = [len(game.gold[row]) for row in rows[batch]]
            for place, tensor in enumerate(tensors):
                found[place].update(zip(rows[batch].tolist(), tensor.split(sizes), strict=True))
            bar.update(len(batch))
    return list(found.values())


def _forward(
    game: ModelGame, gates: np.ndarray, neurons: np.ndarray | None
) -> Callable[[np.ndarray, Slots], Iterator[Tensor]]:
    if neurons is None:
        return lambda rows, slots: game.variants(rows, slots, gates)
    heads, scales = (torch.tensor(each, dtype=torch.float32, device=game.device) for each in (gates, neurons))
    engine = SlicedEngine(game.model, game.dtype, (heads != 0).any(0), scales != 0, game.count)
    return lambda rows, slots: (engine.logits(game.corpus, rows, slots, variant, scales) for variant in heads)
