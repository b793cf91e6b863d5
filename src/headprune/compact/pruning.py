"""Trains a model's weights while its least useful heads, neurons and whole blocks are removed."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from headprune.compact.blocks import blocks_of, first_norm
from headprune.models.anatomy import output_layer
from headprune.models.corpus import Corpus
from headprune.models.families import layer_parts
from headprune.models.hooks import Hooks
from headprune.models.vetting import check_finite
from headprune.training.finetuning import training_pass
from headprune.training.loop import Learner

# Steps on the large model cost the most, so a long training does not prune for longer.
_PRUNING_SHARE_OF_STEPS, _MOST_PRUNING_STEPS = 0.4, 280
_STEPS_PER_REMOVAL = 10
_WARMUP_STEPS = 20
_OUTPUT_RATE = 1e-3
_IMPORTANCE_MEMORY = 0.9
# A step's time in forward passes of its model, and the share of the whole model's time that pruning never saves.
_PASSES_IN_A_STEP, _FIXED_SHARE = 3.5, 0.07


class PruningLearner(Learner):
    """Minimises `loss`, a function of the model and a batch's rows. Call `aim_at` before each training.

    Each block is charged `overhead` times the hidden size in neurons, for its normalisation and small operations.
    """

    title = "compacting"

    def __init__(
        self,
        model: PreTrainedModel,
        corpus: Corpus,
        loss: Callable[[PreTrainedModel, Corpus, np.ndarray], Tensor],
        rate: float,
        overhead: float,
        dtype: torch.dtype,
    ) -> None:
        self._model, self._corpus, self._loss, self._dtype = model, corpus, loss, dtype
        self.blocks = blocks_of(model)
        self._overhead = overhead * model.config.hidden_size * self.blocks[1].flops
        self._whole_flops = sum(block.flops * len(block) for block in self.blocks)
        self._importance = [torch.zeros(len(block), device=model.device) for block in self.blocks]
        weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
        self.tensors = weights | {f"importance {place}": each for place, each in enumerate(self._importance)}
        last = list(output_layer(model).parameters())
        rest = [weight for weight in weights.values() if weight not in set(last)]
        groups = [{"params": rest, "peak": rate}, {"params": last, "peak": max(rate, _OUTPUT_RATE)}]
        self.optimizer = torch.optim.Adam(groups, fused=model.device.type != "mps")

    def aim_at(self, budget: float, steps: int, teacher_steps: int = 0) -> None:
        """Sets the share of the whole layers' FLOPs that is to be left after a training of so many steps.

        The first `teacher_steps` also run the whole model, which only matters to the time left.
        """
        self._teacher_steps = teacher_steps
        self._start, self._budget, self._steps = self.flops, budget, steps
        self._pruning_steps = min(max(1, round(_PRUNING_SHARE_OF_STEPS * steps)), _MOST_PRUNING_STEPS)
        # A finished training keeps no moments, so a resumed run would not have them either.
        self.optimizer.state.clear()

    @property
    def flops(self) -> float:
        """The share of the whole layers' FLOPs that is left."""
        return sum(block.flops * len(block) for block in self.blocks) / self._whole_flops

    def rate(self, step: int) -> float:
        """The share of the peak rates: it rises briefly, stays while the model shrinks, and then falls to zero."""
        return min((step + 1) / _WARMUP_STEPS, 1, (self._steps - step) / max(1, self._steps - self._pruning_steps))

    def cost(self, step: int) -> float:
        return _PASSES_IN_A_STEP * (self._share_after(step) + _FIXED_SHARE) + (step < self._teacher_steps)

    def _share_after(self, finished: int) -> float:
        """The share of the FLOPs that is due after so many steps: it falls geometrically to the budget."""
        return self._budget * (self._start / self._budget) ** max(0, 1 - finished / self._pruning_steps)

    def backward(self, rows: np.ndarray) -> float:
        with training_pass(self._model.train(), self._dtype):
            loss = self._loss(self._model, self._corpus, rows)
        loss.backward()
        norm = nn.utils.clip_grad_norm_(self._model.parameters(), 1.0)
        check_finite(loss + norm, "compact model's loss or gradients")
        for block, importance in zip(self.blocks, self._importance, strict=True):
            weight = block.output.weight
            if weight.grad is not None and self._start > self._budget:
                # The derivative by a gate on each unit: to first order, what the loss would lose without it.
                slopes = (weight.data * weight.grad).sum(0).view(len(block), -1).sum(1)
                importance.lerp_(slopes.square(), 1 - _IMPORTANCE_MEMORY)
        return loss.item()

    def after_step(self, finished: int, rows: np.ndarray) -> None:
        if self._start <= self._budget:
            return
        if finished > self._pruning_steps or (finished % _STEPS_PER_REMOVAL and finished < self._pruning_steps):
            return
        is_pre_norm = layer_parts(self._model.config).is_pre_norm
        importance = [each.cpu().double() + 1e-30 for each in self._importance]
        if not is_pre_norm and first_norm(self._model) is None:
            # No normalisation before the first block could take its place.
            importance[0][importance[0].argmax()] = torch.inf
        room = self._whole_flops * self._share_after(finished)
        kept = units_to_keep(importance, [block.flops for block in self.blocks], self._overhead, room)
        if not is_pre_norm:
            self._absorb_norms([len(units) > 0 for units in kept], rows)
        for block, running, units in zip(self.blocks, self._importance, kept, strict=True):
            block.keep(units, self.optimizer)
            running.data = running[units.to(running.device)]

    def after_resuming(self) -> None:
        for block in self.blocks:
            block.follow_weights()

    def status(self) -> dict[str, Any]:
        return {"flops": f"{self.flops:.0%}", "blocks": sum(len(block) > 0 for block in self.blocks)}

    @torch.no_grad()
    def _absorb_norms(self, stays: Sequence[bool], rows: np.ndarray) -> None:
        """Fits a scale and a shift to what each leaving block does to this batch, and hands them to the norm before."""
        present = [(block, is_kept) for block, is_kept in zip(self.blocks, stays, strict=True) if len(block)]
        if all(is_kept for _, is_kept in present):
            return
        previous = first_norm(self._model)
        inputs = self._corpus.padded(rows, self._model.device)
        outputs: dict[nn.Module, Tensor] = {}  # each [tokens, hidden]
        with Hooks() as hooks:
            for norm in filter(None, [previous, *(block.norm for block, _ in present)]):
                hooks.after(norm, partial(_note, outputs, inputs["attention_mask"].bool()))
            self._model.eval()(**inputs)
        for block, is_kept in present:
            if is_kept or previous is None:
                previous = block.norm
                continue
            before, after = outputs[previous], outputs[block.norm]
            centred = before - before.mean(0)
            scale = (centred * after).mean(0) / centred.square().mean(0).clamp(min=1e-12)
            shift = after.mean(0) - scale * before.mean(0)
            previous.weight.mul_(scale)
            previous.bias.mul_(scale).add_(shift)
            outputs[previous] = scale * before + shift


def _note(outputs: dict[nn.Module, Tensor], attended: Tensor, norm: nn.Module, _: Any, output: Tensor) -> None:
    outputs[norm] = output[attended]


def units_to_keep(importance: Sequence[Tensor], flops: Sequence[int], overhead: float, room: float) -> list[Tensor]:
    """For each block, the indices of the units that stay within `room` FLOPs. `flops` is that of one unit of each.

    A FLOP has a price in importance. A block stays only if its units are worth their price and its `overhead` too.
    """
    owners = torch.arange(len(flops)).repeat_interleave(torch.tensor([len(each) for each in importance]))
    costs = torch.tensor(flops, dtype=torch.float64)[owners]
    worth = torch.cat(list(importance)) / costs

    def in_paying_blocks(price: float) -> Tensor:
        surplus = torch.zeros(len(flops), dtype=torch.float64).index_add(
            0, owners, (worth - price).clamp(min=0) * costs
        )
        return (surplus > price * overhead)[owners]

    low, high = 1e-60, 1e30
    for _ in range(60):
        price = (low * high) ** 0.5
        is_too_much = costs[in_paying_blocks(price) & (worth > price)].sum() > room
        low, high = (price, high) if is_too_much else (low, price)
    order = worth.argsort(descending=True, stable=True)
    order = order[in_paying_blocks(low)[order]]
    kept = torch.zeros(len(worth), dtype=torch.bool)
    for unit, cost, is_needed in zip(order.tolist(), costs[order].tolist(), worth[order].isinf().tolist(), strict=True):
        if cost <= room or is_needed:
            kept[unit] = True
            room -= cost
    return [each.nonzero()[:, 0] for each in kept.split([len(each) for each in importance])]
