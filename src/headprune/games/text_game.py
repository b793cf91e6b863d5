"""The game of a model that generates text."""

import numpy as np
import torch
from torch.nn import functional

from headprune.engines.batching import token_budget
from headprune.games.model_game import ModelGame, Run, Terms
from headprune.models.corpus import Slots
from headprune.models.flops import counting
from headprune.models.gates import gated
from headprune.models.generation import generate


class TextGame(ModelGame):
    """Its value is the gold text's log-likelihood, in nats per token. That adds up over examples, as BLEU does not."""

    resolution = 0.0

    @property
    def gold(self) -> list[np.ndarray]:
        return [np.array(item.labels, dtype=object) for item in self.corpus.items] if self._writes else self.corpus.gold

    @property
    def _writes(self) -> bool:
        return bool(self.corpus.task.prompt_fields)

    def _denominator(self, gold: np.ndarray) -> float:
        return len(gold)

    def _numerators(self, predicted: np.ndarray, gold: np.ndarray) -> np.ndarray:
        return predicted.sum(1, dtype=float)

    def _at_slots(self, logits: torch.Tensor, slots: Slots) -> torch.Tensor:
        return -functional.cross_entropy(logits, slots.gold, reduction="none")

    def _smooth_metric(self) -> Terms:
        return self._at_slots

    def _under_gates(self, gates: np.ndarray, rows: np.ndarray, run: Run) -> list[list[np.ndarray]]:
        if not (self._writes and run == self._answer):
            return super()._under_gates(gates, rows, run)
        for_scoring, self.batch_tokens = self.batch_tokens, self._given_tokens or token_budget(self.model, writes=True)
        try:
            return super()._under_gates(gates, rows, run)
        finally:
            self.batch_tokens = for_scoring

    def _answer(self, rows: np.ndarray, gates: np.ndarray) -> list[np.ndarray]:
        if not self._writes:
            return self._predict(rows, gates)
        model, texts = self.engine.model, []
        for variant in torch.tensor(gates, dtype=torch.float32, device=self.device):
            with gated(model, variant.view(-1, *self.layout.shape)), counting(model, self.engine.count):
                texts.append(generate(model, self.corpus, rows))
        return list(np.array(texts, dtype=object).T[..., None])
