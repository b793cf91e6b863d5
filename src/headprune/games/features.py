"""What an encoder's output layer reads at each slot. Any refit of that layer is then a product, not a forward pass."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from headprune.artifacts.masks import Mask
from headprune.engines.sliced import SlicedEngine
from headprune.games.model_game import ModelGame
from headprune.models.anatomy import output_layer
from headprune.models.gates import output_features
from headprune.models.masking import output_change
from headprune.runtime.progress import progress


def feature_batches(
    game: ModelGame, gates: np.ndarray, neurons: np.ndarray | None = None, rows: np.ndarray | None = None
) -> Iterator[dict[int, Tensor]]:
    """For one batch of `rows` after another: each row's features [slots, features], on the CPU."""
    rows = np.arange(len(game.corpus)) if rows is None else rows
    forward = _forward(game, torch.tensor(gates, dtype=torch.float32, device=game.device), neurons)

    def run(batch: np.ndarray) -> Tensor:
        slots = game.corpus.slots(rows[batch], game.device)
        with torch.no_grad(), output_features(game.model if neurons is not None else game.engine.model) as seen:
            forward(rows[batch], slots)
        return slots.read(seen[0]).cpu()

    with progress("reading features", len(rows), "example") as bar:
        for batch, features in game.in_batches(rows, run):
            sizes = [len(game.gold[row]) for row in rows[batch]]
            yield dict(zip(rows[batch].tolist(), features.split(sizes), strict=True))
            bar.update(len(batch))


def all_features(game: ModelGame, gates: np.ndarray, neurons: np.ndarray | None = None) -> Tensor:
    """[slots, features], example after example."""
    by_row = {row: features for batch in feature_batches(game, gates, neurons) for row, features in batch.items()}
    return torch.cat([by_row[row] for row in range(len(game.corpus))])


def stock_logits(game: ModelGame, features: Tensor) -> Tensor:
    """From [slots, features] to [slots, labels], by the model's own output layer."""
    layer = output_layer(game.model)
    return torch.addmm(layer.bias.cpu().float(), features, layer.weight.cpu().float().T)


def masked_answers(
    game: ModelGame, masks: Sequence[Mask], rows: np.ndarray | None = None
) -> list[dict[int, np.ndarray]]:
    """For each mask, each row's label ids. Masks that differ only in the output layer share their forward pass."""
    answers: list[dict[int, np.ndarray]] = [{} for _ in masks]
    changes = [[part.cpu() for part in output_change(game.model, mask)] for mask in masks]
    alike = defaultdict(list)
    for place, mask in enumerate(masks):
        neurons = None if mask.neurons is None else mask.neurons.tobytes()
        alike[mask.gates.astype(np.float32).tobytes(), neurons, mask.label_piece].append(place)
    for places in alike.values():
        first = masks[places[0]]
        for batch in feature_batches(game.with_label_piece(first.label_piece), first.gates, first.neurons, rows):
            for row, features in batch.items():
                logits = stock_logits(game, features)
                for place in places:
                    weight, bias = changes[place]
                    answers[place][row] = (logits + features @ weight.T + bias).argmax(-1).int().numpy()
    return answers


def _forward(game: ModelGame, gates: Tensor, neurons: np.ndarray | None) -> Callable[..., object]:
    if neurons is None:
        return lambda rows, slots: list(
            game.engine.logits(game.corpus, rows, slots, gates.expand(1, len(rows), -1, -1), [0])
        )
    scales = torch.tensor(neurons, dtype=torch.float32, device=game.device)
    engine = SlicedEngine(game.model, game.dtype, gates != 0, scales != 0, game.count)
    return partial(engine.logits, game.corpus, heads=gates, neurons=scales)
