"""Heads and feed-forward neurons under a FLOPs budget: gates on both learn, while the least useful are removed."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from headprune.artifacts.masks import Mask
from headprune.config.fitting import Compact
from headprune.engines.fidelity import check_plain
from headprune.engines.sliced import SlicedEngine
from headprune.errors import InputError
from headprune.fitting.folds import hold_out, shuffled_batches
from headprune.fitting.refits import as_change, with_rare_labels
from headprune.fitting.tuned_gates import BATCH, GATE_RANGE
from headprune.games.features import masked_answers
from headprune.games.method_input import Fitted, MethodInput
from headprune.games.model_game import ModelGame
from headprune.models.anatomy import neuron_projections, output_layer, unit_costs
from headprune.models.families import block_to_cut
from headprune.models.finite import check_finite
from headprune.models.gates import changed_output
from headprune.runtime.progress import progress
from headprune.runtime.streams import Stream
from headprune.training.state import TrainingState

_GATE_RATE, _OUTPUT_RATE = 0.02, 3e-3
_STEPS_PER_REMOVAL = 8
# Shares of the steps: over which the model shrinks, and which are added at the end for the held-out examples.
_SHRINKING, _FINISHING = 0.7, 0.2
_FINISHING_RATE = 0.5
_IMPORTANCE_MEMORY = 0.9


def compact(given: MethodInput) -> Fitted:
    """Shrinks on three quarters of the examples, answers the rest, and only then learns briefly from all of them."""
    game = given.game
    options: Compact = given.options
    block_to_cut(game.model.config.model_type)
    check_plain(game.model, game.corpus)
    if len(options.flops) > 1:
        raise InputError("flops: one fit takes one budget. Fit once for each.")
    training, held_out = hold_out(game.groups, given.seed)
    game, made_up = with_rare_labels(game, training, given.seed)
    training = np.append(training, made_up)
    learner, sizes = Shrinker(game), [len(game.gold[row]) for row in held_out]
    answers = torch.zeros(sum(sizes), dtype=torch.int32)
    saved = TrainingState(given.state, {**learner.tensors, "answers": answers}, learner.optimizer)
    done, steps = saved.restore(), list(_schedule(options, training, len(game.corpus), given.seed))
    with progress("compacting", len(steps), "step", initial=done) as bar:
        for finished, (rows, rate, budget) in enumerate(steps[done:], done + 1):
            learner.learn(rows, rate)
            if budget:
                learner.shrink_to(budget)
            if finished == options.steps:
                (found,) = masked_answers(game, [learner.mask()], held_out)
                answers[:] = torch.from_numpy(np.concatenate([found[row] for row in held_out]))
            saved.save_if_due(finished, finished=finished == len(steps))
            bar.update()
    given.game.flops = game.flops
    by_row = zip(held_out.tolist(), answers.split(sizes), strict=True)
    return Fitted(learner.mask(), {row: said.numpy() for row, said in by_row})


def _schedule(
    options: Compact, training: np.ndarray, examples: int, seed: int
) -> Iterator[tuple[np.ndarray, float, float | None]]:
    """For each step: its rows, the share of the full rate, and the share of FLOPs to shrink to after it, if any."""
    random, (budget,), steps = Stream.GATE_TRAINING.random(seed), options.flops, options.steps
    last = max(1, int(_SHRINKING * steps / _STEPS_PER_REMOVAL)) * _STEPS_PER_REMOVAL
    for step, rows in enumerate(islice(shuffled_batches(training, BATCH, random), steps), 1):
        # Cubic, since the first units are the easiest to spare.
        share = budget + (1 - budget) * (1 - step / last) ** 3
        is_due = step <= last and step % _STEPS_PER_REMOVAL == 0
        yield rows, min(1, (steps - step + 1) / max(1, steps - last)), share if is_due else None
    extra = round(_FINISHING * steps)
    for step, rows in enumerate(islice(shuffled_batches(np.arange(examples), BATCH, random), extra)):
        yield rows, _FINISHING_RATE * (1 - step / extra), None


class Shrinker:
    """What learns. A unit is a head or a neuron; arrays of units list all heads, then all neurons."""

    def __init__(self, game: ModelGame) -> None:
        self._game, model = game, game.model
        neurons = sum(projection.in_features for projection in neuron_projections(model))
        counts = torch.tensor([game.size, neurons])
        self._costs = torch.tensor(unit_costs(model)).repeat_interleave(counts)  # [units]
        self._gates = torch.ones(len(self._costs), device=game.device, requires_grad=True)
        self._kept = torch.ones(len(self._costs), dtype=torch.bool, device=game.device)
        self._importance = torch.zeros(len(self._costs), device=game.device)
        layer = output_layer(model)
        self._weight, self._bias = (
            torch.zeros_like(each, dtype=torch.float32, requires_grad=True) for each in (layer.weight, layer.bias)
        )
        self.optimizer = torch.optim.Adam([{"params": [self._gates]}, {"params": [self._weight, self._bias]}])
        self._engine: SlicedEngine | None = None
        # A fixed divisor weighs words equally, though a batch of short sentences holds fewer.
        self._mean_slots = BATCH * float(np.mean([len(gold) for gold in game.gold]))

    @property
    def tensors(self) -> dict[str, Tensor]:
        """All that a resumed run needs, besides the optimiser."""
        units = {"gates": self._gates, "kept": self._kept, "importance": self._importance}
        return units | {"weight": self._weight, "bias": self._bias}

    def learn(self, rows: np.ndarray, rate: float) -> None:
        """One step of Adam at that share of the full rates."""
        game = self._game
        self._engine = self._engine or SlicedEngine(game.model, game.dtype, *self._split(self._kept), game.count)
        rows = rows[np.argsort(game.corpus.lengths[rows], kind="stable")]
        slots = game.corpus.slots(rows, game.device)
        with torch.enable_grad(), changed_output(game.model, self._weight, self._bias):
            logits = self._engine.logits(game.corpus, rows, slots, *self._split(self._gates))
            check_finite(logits, "compact model's logits")
            (functional.cross_entropy(logits, slots.gold, reduction="sum") / self._mean_slots).backward()
        with torch.no_grad():
            # Gate × gradient is, to first order, what the loss would lose without the unit.
            if self._gates.grad is not None:
                self._importance.lerp_((self._gates * self._gates.grad).square(), 1 - _IMPORTANCE_MEMORY)
            for group, full_rate in zip(self.optimizer.param_groups, (_GATE_RATE, _OUTPUT_RATE), strict=True):
                group["lr"] = rate * full_rate
            self.optimizer.step()
            self.optimizer.zero_grad()
            self._gates.clamp_(*GATE_RANGE)

    def shrink_to(self, share: float) -> None:
        """Keeps the units with the most importance per FLOP."""
        kept = self._kept.cpu()
        self._kept.copy_(best_units(self._importance.cpu().where(kept, -1), self._costs, share) & kept)
        self._engine = None

    def mask(self) -> Mask:
        heads, neurons = (each.cpu().numpy() for each in self._split(self._gates.detach() * self._kept))
        return Mask(heads, self._game.identity, neurons=neurons, output=as_change(self._game, self._bias, self._weight))

    def _split(self, units: Tensor) -> tuple[Tensor, Tensor]:
        """From [units] to [layers, heads] and [layers, neurons]."""
        layout = self._game.layout
        return units[: layout.size].view(layout.shape), units[layout.size :].view(layout.layers, -1)


def best_units(importance: Tensor, costs: Tensor, share: float) -> Tensor:
    """Which units to keep within that share of all costs, from the most importance per cost down."""
    order = (importance / costs).argsort(descending=True, stable=True)
    room = share * int(costs.sum())
    fits = costs[order].cumsum(0) <= room
    # What a head that does not fit leaves over still holds some neurons.
    further = order[~fits & (costs[order] == costs.min())][: int((room - costs[order][fits].sum()) // costs.min())]
    return torch.zeros_like(fits).index_fill(0, torch.cat([order[fits], further]), True)
