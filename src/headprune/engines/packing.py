"""Lays a batch out as one row per token."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import PreTrainedModel

from headprune.models.anatomy import input_projection
from headprune.models.corpus import Corpus, Positions

# oneDNN compiles a kernel for each new shape, so row counts are rounded up to keep shapes few.
_ROW_MULTIPLE = 16


@dataclass(frozen=True)
class LengthGroup:
    """Consecutive examples that take the same number of rows, and so share one attention call."""

    examples: int
    length: int
    key_bias: Tensor | None
    """[examples, 1, 1, length], very negative at padding. None where there is no padding."""


@dataclass(frozen=True)
class Pack:
    hidden: Tensor
    """[rows, hidden]: the embeddings."""
    groups: list[LengthGroup]
    lengths: np.ndarray
    """How many rows each example takes."""
    owners: Tensor
    """For each row, its example's place in the batch."""
    position_rows: Tensor
    """The row of each position, then some filler."""


def pack(
    corpus: Corpus, rows: np.ndarray, positions: Positions, model: PreTrainedModel, dtype: torch.dtype, padded: bool
) -> Pack:
    """Without padding on a CPU. An accelerator prefers one padded run to many small kernel launches."""
    device = positions.owners.device
    lengths = np.full(len(rows), corpus.lengths[rows].max()) if padded else corpus.lengths[rows]
    groups, states, widen = [], [], input_projection(model)
    for length, members in groupby(range(len(rows)), key=lambda place: int(lengths[place])):
        inputs = corpus.padded(rows[list(members)], device)
        attended = inputs.pop("attention_mask")
        key_bias = (1 - attended[:, None, None]).to(dtype) * -1e9 if padded else None
        groups.append(LengthGroup(len(attended), length, key_bias))
        states.append(widen(model.base_model.embeddings(**inputs)).flatten(0, 1).to(dtype))
    if filler := -int(lengths.sum()) % _ROW_MULTIPLE:
        groups.append(LengthGroup(1, filler, None))
        states.append(states[0].new_zeros(filler, states[0].shape[1]))
    owners = np.pad(np.repeat(np.arange(len(rows)), lengths), (0, filler))  # [rows]
    starts = torch.from_numpy(np.cumsum(lengths) - lengths).to(device)  # [examples]: each one's first row
    position_rows = starts[positions.owners] + positions.tokens  # [positions]
    position_rows = functional.pad(position_rows, (0, -len(position_rows) % _ROW_MULTIPLE))
    return Pack(torch.cat(states), groups, lengths, torch.from_numpy(owners).to(device), position_rows)


def repack(batch: Pack, places: np.ndarray, hidden: Tensor) -> tuple[Pack, Tensor]:
    """A pack of some of a batch's examples, from a layer's input `hidden` on, and the rows that it took from there.

    `places` may repeat an example. Each example has one position.
    """
    device, lengths = hidden.device, batch.lengths[places]
    old_starts, starts = (np.cumsum(batch.lengths) - batch.lengths)[places], np.cumsum(lengths) - lengths
    groups = [LengthGroup(len(list(alike)), int(length), None) for length, alike in groupby(lengths)]
    if (key_bias := batch.groups[0].key_bias) is not None:
        groups = [LengthGroup(len(places), int(lengths[0]), key_bias[places])]
    if filler := -int(lengths.sum()) % _ROW_MULTIPLE:
        groups.append(LengthGroup(1, filler, None))
    owners = np.repeat(np.arange(len(places)), lengths)
    moved = old_starts - starts  # [places]: how far each example's rows lay from where they are now
    taken = torch.from_numpy(np.pad(np.arange(len(owners)) + moved[owners], (0, filler))).to(device)
    position_rows = batch.position_rows[places] - torch.from_numpy(moved).to(device)
    position_rows = functional.pad(position_rows, (0, -len(position_rows) % _ROW_MULTIPLE))
    return Pack(
        hidden[taken], groups, lengths, torch.from_numpy(np.pad(owners, (0, filler))).to(device), position_rows
    ), taken
