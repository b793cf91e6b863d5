"""Examples encoded for one model, and padded batches of them for its stock forward pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from headprune.artifacts.examples import Example
from headprune.config.study import Encoding
from headprune.errors import InputError, suggestion
from headprune.models.anatomy import usable_positions
from headprune.models.checkpoints import output_names
from headprune.tasks import TASKS
from headprune.tasks.encoded import Encoded


class Corpus:
    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, examples: list[Example], encoding: Encoding
    ) -> None:
        self.task = TASKS[encoding.task]
        self.labels = output_names(model)
        label_ids = {name: index for index, name in enumerate(self.labels)}
        for example in examples:
            for label in set(example.labels) - label_ids.keys():
                raise InputError(
                    f"{example.origin}: the model has no label '{label}'. {suggestion(label, self.labels)}"
                )
        max_length = min(encoding.max_length or usable_positions(model), usable_positions(model))
        self.items: list[Encoded] = self.task.encode(examples, tokenizer, max_length, encoding.label_piece)
        self.gold = [np.array([label_ids[label] for label in item.labels], dtype=np.int64) for item in self.items]
        self.lengths = np.array([len(item.pieces) for item in self.items])
        group_ids: dict[tuple[str, ...], int] = {}
        self.groups = np.array([group_ids.setdefault(example.group, len(group_ids)) for example in examples])
        self.label_weights = _label_weights(self.gold, len(self.labels), encoding.balanced)
        self.pad_id = model.config.pad_token_id or 0
        self.has_segments = getattr(model.config, "type_vocab_size", 0) > 1

    def __len__(self) -> int:
        return len(self.items)

    def slots(self, rows: Sequence[int] | np.ndarray, device: torch.device) -> "Slots":
        owners = np.repeat(np.arange(len(rows)), [len(self.gold[row]) for row in rows])
        positions = np.array([slot for row in rows for slot in self.items[row].slots], dtype=np.int64)
        gold = np.concatenate([self.gold[row] for row in rows])
        return Slots(*(torch.from_numpy(array).to(device) for array in (owners, positions, gold)))

    def padded(self, rows: Sequence[int] | np.ndarray, device: torch.device) -> dict[str, torch.Tensor]:
        shape = (len(rows), max(self.lengths[row] for row in rows))
        pieces, segments, attended = np.full(shape, self.pad_id), np.zeros(shape, int), np.zeros(shape, int)
        for place, row in enumerate(rows):
            item, length = self.items[row], self.lengths[row]
            pieces[place, :length], segments[place, :length], attended[place, :length] = item.pieces, item.segments, 1
        arrays = {"input_ids": pieces, "attention_mask": attended}
        if self.has_segments:
            arrays["token_type_ids"] = segments
        return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


@dataclass(frozen=True)
class Slots:
    """The slots of a batch, in the order of its examples."""

    owners: torch.Tensor
    positions: torch.Tensor
    gold: torch.Tensor

    def read(self, logits: torch.Tensor) -> torch.Tensor:
        """From a stock model's logits to [slots, labels]."""
        return (logits[self.owners, self.positions] if logits.ndim == 3 else logits).float()


def _label_weights(gold: list[np.ndarray], count: int, balanced: bool) -> np.ndarray:
    """What a right answer is worth. Balanced weights give every label that occurs the same total."""
    if not balanced:
        return np.ones(count)
    frequency = np.bincount(np.concatenate(gold), minlength=count)
    return frequency.sum() / np.count_nonzero(frequency) / np.maximum(frequency, 1)
