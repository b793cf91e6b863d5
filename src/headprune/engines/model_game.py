"""The game of a Transformers model on encoded examples."""

import copy
import logging
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import PreTrainedModel

from headprune.engines.fidelity import packed_fault
from headprune.engines.game import Chooser, Objective
from headprune.engines.hooked import HookedEngine
from headprune.engines.packed import PackedEngine
from headprune.models.anatomy import identity_of
from headprune.models.batching import length_sorted_batches, token_budget
from headprune.models.corpus import Corpus, Positions
from headprune.models.devices import is_out_of_memory
from headprune.models.vetting import check_differentiable, check_finite
from headprune.progress import progress
from headprune.tasks.metrics import METRICS
from headprune.tasks.task import Encoded

Result = TypeVar("Result")
# From logits [positions, labels] to numbers that add up to the objective.
Terms = Callable[[torch.Tensor, Positions], torch.Tensor]
# From one batch's rows and gates [variants, rows, heads] to an array [variants, ...] for each row.
Run = Callable[[np.ndarray, np.ndarray], list[np.ndarray]]
_EXAMPLES_FOR_TEMPERATURE = 64
_TYPICAL_MARGIN_IN_TEMPERATURES = 6
log = logging.getLogger(__name__)


class ModelGame:
    """A `Game` whose numerator is an example's (weighted) count of right labels."""

    resolution = 1.0

    def __init__(
        self,
        model: PreTrainedModel,
        corpus: Corpus,
        dtype: torch.dtype = torch.float32,
        batch_tokens: int | None = None,
        *,
        fast: bool = True,
        checkpointing: bool = False,
    ) -> None:
        self.model, self.corpus, self.dtype, self.device = model, corpus, dtype, model.device
        self.identity = identity_of(model)
        self.layout = self.identity.layout
        self.size = self.layout.size
        self.groups = corpus.groups
        self.denominators = np.array([self._denominator(gold) for gold in corpus.gold], dtype=float)
        self.batch_tokens = batch_tokens or token_budget(model)
        self.flops = 0
        self._fast, self._checkpointing, self._given_tokens = fast, checkpointing, batch_tokens

    @cached_property
    def engine(self) -> PackedEngine | HookedEngine:
        if self._fast and PackedEngine.covers(self.model):
            if not (fault := packed_fault(self.model, self.corpus)):
                return PackedEngine(self.model, self.dtype)
            log.warning("Notice: %s, so the model runs by its own forward pass, which is slower.", fault)
        return HookedEngine(self.model, self.dtype, self._fast, self._checkpointing)

    @property
    def gold(self) -> list[np.ndarray]:
        """What `predict`'s answers are held against."""
        return self.corpus.gold

    def with_label_piece(self, setting: str | None) -> "ModelGame":
        """The same game, with each word's tag read at another token. None keeps the setting."""
        if not setting:
            return self
        other, corpus = copy.copy(self), self.corpus
        encoding = corpus.encoding.model_copy(update={"label_piece": setting})
        other.corpus = Corpus(self.model, corpus.tokenizer, corpus.examples, encoding)
        return other

    def on_items(self, items: list[Encoded]) -> "ModelGame":
        """The same classifier and engine, on other encoded examples."""
        other = copy.copy(self)
        other.corpus = self.corpus.of_items(items)
        other.groups = other.corpus.groups
        other.denominators = np.array([self._denominator(gold) for gold in other.gold], dtype=float)
        return other

    def batches(self, rows: np.ndarray) -> list[np.ndarray]:
        return length_sorted_batches(self.corpus.lengths[rows], self.batch_tokens, self.engine.pads)

    def play(self, rows: np.ndarray, gates: np.ndarray) -> np.ndarray:
        numerators = np.empty((len(gates), len(rows)))
        for places, labels in self.in_batches(rows, lambda batch: self._predict(rows[batch], gates[:, batch])):
            for place, predicted in zip(places, labels, strict=True):
                numerators[:, place] = self._numerators(predicted, self.corpus.gold[rows[place]])
        return numerators

    def predict(self, masks: np.ndarray, rows: np.ndarray | None = None) -> list[list[np.ndarray]]:
        """For each of the masks [masks, heads], the answer of each example or of `rows`. Equal masks are run once."""
        return self._under_masks(masks, rows, self._answer)

    def predict_each(self, gates: np.ndarray) -> list[list[np.ndarray]]:
        """The same, for gates [masks, examples, heads] that differ between examples."""
        return self._under_gates(gates, np.arange(len(self.corpus)), self._answer)

    def smooth(self, masks: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[masks, rows]: the numerators of a stand-in for the metric, which moves before any answer changes."""
        terms = self._under_masks(masks, rows, partial(self._predict, read=self._smooth_metric()))
        return np.array([[each.sum(dtype=float) for each in by_row] for by_row in terms])

    def flipped_margins(self, rows: np.ndarray, gates: np.ndarray, choose: Chooser) -> np.ndarray:
        check_differentiable(self.model)

        def run(places: np.ndarray) -> np.ndarray:
            on_device = torch.tensor(gates[places], dtype=torch.float32, device=self.device)
            probe = Probe(self.engine, self.corpus, rows[places], on_device.view(-1, *self.layout.shape))
            return probe.flipped(choose(places, probe.margins, probe.slopes), self.batch_tokens)

        margins = np.empty(gates.shape, np.float32)
        for places, found in self.in_batches(rows, run):
            margins[places] = found
        return margins

    def score(self, masks: np.ndarray, metric: str) -> np.ndarray:
        """The metric under each of the masks."""
        return np.array([METRICS[metric].of(answers, self.gold, self.corpus.labels) for answers in self.predict(masks)])

    def gradients(self, rows: np.ndarray, gates: np.ndarray, objective: Objective) -> np.ndarray:
        return self.gradients_of(rows, gates, _loss if objective == "loss" else self._smooth_metric())

    def gradients_of(self, rows: np.ndarray, gates: np.ndarray, terms: Terms) -> np.ndarray:
        """Each example's derivative by each gate of the sum of its `terms`."""
        gradients = np.empty(gates.shape)
        with (
            progress("taking gradients", len(rows), "example")
            if len(rows) == len(self.corpus)
            else nullcontext() as bar
        ):
            for places, found in self.in_batches(rows, lambda batch: self._gradients(rows[batch], gates[batch], terms)):
                gradients[places] = found
                if bar:
                    bar.update(len(places))
        return gradients

    def in_batches(self, rows: np.ndarray, run: Callable[[np.ndarray], Result]) -> Iterator[tuple[np.ndarray, Result]]:
        """Calls `run` on batches of places in `rows`, and on smaller ones if memory runs out."""
        pending = self.batches(rows)
        while pending:
            before = self.engine.flops
            try:
                result = run(pending[0])
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error) or len(pending[0]) == 1:
                    raise
                self.batch_tokens = int(self.corpus.lengths[rows[pending[0]]].sum()) // 2
                log.warning("Out of memory: batches shrink to %d tokens.", self.batch_tokens)
                left = np.concatenate(pending)
                pending = [left[batch] for batch in self.batches(rows[left])]
            else:
                self.flops += self.engine.flops - before
                yield pending.pop(0), result

    def _denominator(self, gold: np.ndarray) -> float:
        return self.corpus.label_weights[gold].sum()

    def _numerators(self, predicted: np.ndarray, gold: np.ndarray) -> np.ndarray:
        return ((predicted == gold) * self.corpus.label_weights[gold]).sum(1)

    def _at_positions(self, logits: torch.Tensor, positions: Positions) -> torch.Tensor:
        return logits.argmax(-1).int()

    def _answer(self, rows: np.ndarray, gates: np.ndarray) -> list[np.ndarray]:
        return self._predict(rows, gates)

    def variants(self, rows: np.ndarray, positions: Positions, gates: np.ndarray) -> Iterator[torch.Tensor]:
        """One batch's logits under each of the gates [variants, rows or 1, heads]. No layer is run twice alike."""
        gates = gates.reshape(len(gates), -1, *self.layout.shape)  # [variants, examples, layers, heads]
        changed = (gates[1:] != gates[:-1]).any(axis=(1, 3))  # [variants - 1, layers]
        changed[:, -1] = True
        on_device = torch.tensor(gates, dtype=torch.float32, device=self.device).expand(-1, len(rows), -1, -1)
        largest = []
        for logits in self.engine.logits(self.corpus, rows, positions, on_device, [0, *changed.argmax(1).tolist()]):
            largest.append(logits.amax(-1))
            yield logits
        check_finite(torch.stack(largest), "model's logits")

    def _under_masks(self, masks: np.ndarray, rows: np.ndarray | None, run: Run) -> list[list[np.ndarray]]:
        rows = np.arange(len(self.corpus)) if rows is None else rows
        # Sorted masks share the most layers with their neighbours.
        distinct, variants = np.unique(masks.reshape(len(masks), -1), axis=0, return_inverse=True)
        found = self._under_gates(np.broadcast_to(distinct[:, None], (len(distinct), len(rows), self.size)), rows, run)
        return [found[variant] for variant in variants]

    def _under_gates(self, gates: np.ndarray, rows: np.ndarray, run: Run) -> list[list[np.ndarray]]:
        by_place: dict[int, np.ndarray] = {}
        with progress(f"running {len(gates)} masks", len(rows), "example") as bar:
            for places, found in self.in_batches(rows, lambda places: run(rows[places], gates[:, places])):
                by_place.update(zip(places.tolist(), found, strict=True))
                bar.update(len(places))
        return [[by_place[place][variant] for place in range(len(rows))] for variant in range(len(gates))]

    def _predict(self, rows: np.ndarray, gates: np.ndarray, read: Terms | None = None) -> list[np.ndarray]:
        positions, read = self.corpus.positions(rows, self.device), read or self._at_positions
        with torch.no_grad():
            # The batch's one transfer to the host: [variants, positions].
            labels = (
                torch.stack([read(logits, positions) for logits in self.variants(rows, positions, gates)]).cpu().numpy()
            )
        return np.split(labels, np.cumsum([len(self.corpus.gold[row]) for row in rows])[:-1], axis=1)

    def _gradients(self, rows: np.ndarray, gates: np.ndarray, terms: Terms) -> np.ndarray:
        check_differentiable(self.model)
        positions = self.corpus.positions(rows, self.device)
        leaf = torch.tensor(gates, dtype=torch.float32, device=self.device, requires_grad=True)
        with (
            torch.enable_grad(),
            closing(self.engine.logits(self.corpus, rows, positions, leaf.view(1, -1, *self.layout.shape), [0])) as run,
        ):
            # Each example has its own gates, so one backward pass of the sum gives all their gradients.
            (gradient,) = torch.autograd.grad(terms(next(run), positions).sum(), leaf)
        check_finite(gradient, "gates' gradients")
        return gradient.cpu().numpy()

    def _smooth_metric(self) -> Terms:
        temperature = self._temperature
        weights = torch.tensor(self.corpus.label_weights, dtype=torch.float32, device=self.device)
        return lambda logits, positions: (
            (margins_of(logits, positions.gold) / temperature).sigmoid() * weights[positions.gold]
        )

    @cached_property
    def _temperature(self) -> float:
        """A sigmoid stands in for a right answer only if most margins saturate it, so it sharpens for a timid model."""

        def margins(rows: np.ndarray) -> torch.Tensor:
            positions, gates = self.corpus.positions(rows, self.device), torch.ones(1, len(rows), *self.layout.shape)
            with torch.no_grad():
                (logits,) = self.engine.logits(self.corpus, rows, positions, gates.to(self.device), [0])
            return margins_of(logits, positions.gold).abs()

        rows = np.arange(min(len(self.corpus), _EXAMPLES_FOR_TEMPERATURE))
        typical = torch.cat([found for _, found in self.in_batches(rows, margins)]).median()
        return float((typical / _TYPICAL_MARGIN_IN_TEMPERATURES).clamp(1e-6, 1))


def _loss(logits: torch.Tensor, positions: Positions) -> torch.Tensor:
    """Each position's share of its example's mean loss."""
    owners = positions.owners  # sorted
    position_counts = torch.searchsorted(owners, owners, right=True) - torch.searchsorted(owners, owners)
    return functional.cross_entropy(logits, positions.gold, reduction="none") / position_counts


def margins_of(logits: Tensor, gold: Tensor) -> Tensor:
    """From [positions, labels] to [positions]."""
    return logits.gather(1, gold[:, None])[:, 0] - logits.scatter(1, gold[:, None], -torch.inf).amax(1)


class Probe:
    """One batch of texts under its gates [rows, layers, heads]: the margins, and their slopes by every gate."""

    def __init__(self, engine: PackedEngine | HookedEngine, corpus: Corpus, rows: np.ndarray, gates: Tensor) -> None:
        positions, leaf = corpus.positions(rows, gates.device), gates.clone().requires_grad_()
        with torch.enable_grad():
            logits, self._rerun = engine.traced(corpus, rows, positions, leaf)
            margins = margins_of(logits, positions.gold)
            (slopes,) = torch.autograd.grad(margins.sum(), leaf)
        check_finite(margins.detach()[:, None] + slopes.flatten(1), "model's logits or their gradients")
        self.margins, self.slopes = margins.detach().cpu().numpy(), slopes.flatten(1).cpu().numpy()
        self._gates, self._gold, self._lengths, self._pads = gates, positions.gold, corpus.lengths[rows], engine.pads

    def flipped(self, chosen: np.ndarray, batch_tokens: int) -> np.ndarray:
        """The margin after each flip that is true in `chosen` [rows, heads], and NaN for the others."""
        margins = np.full(self._gates.shape, np.nan, np.float32)
        for layer, in_layer in enumerate(chosen.reshape(margins.shape).swapaxes(0, 1)):
            all_places, all_heads = np.nonzero(in_layer)
            for batch in length_sorted_batches(self._lengths[all_places], batch_tokens, self._pads):
                places, heads, each = all_places[batch], all_heads[batch], np.arange(len(batch))
                gates = self._gates[places]
                gates[each, layer, heads] = 1 - gates[each, layer, heads]
                logits = self._rerun(places, gates, layer)
                check_finite(logits, "model's logits")
                margins[places, layer, heads] = margins_of(logits, self._gold[places]).cpu().numpy()
        return margins.reshape(chosen.shape)
