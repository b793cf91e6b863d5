"""Hard Concrete gates (Louizos et al. 2018), with the constants of Voita et al."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from headprune.artifacts.heads import Layout

TEMPERATURE = 0.33
LOW, HIGH = -0.1, 1.1
# Fully open at test time, and closed in about one draw of fifty.
_START = 3.0


class HardConcrete(nn.Module):
    """Learned gates for the first `layers` rows of a layout. The other rows stay open."""

    def __init__(self, layout: Layout, layers: int, penalty: float, learning_rate: float) -> None:
        super().__init__()
        self.log_alpha = nn.Parameter(torch.full((layers, layout.heads), _START))
        self.penalty, self.learning_rate = penalty, learning_rate
        self._open_rows = layout.layers - layers

    def draw(self, examples: int) -> Tensor:
        """[examples, layers, heads]. A draw for each example lowers the gradient's noise at no cost."""
        noise = torch.rand(examples, *self.log_alpha.shape, device=self.log_alpha.device).logit(1e-6)
        return self._stretched(((noise + self.log_alpha) / TEMPERATURE).sigmoid())

    def open_probability(self) -> Tensor:
        """[layers, heads]: the chance that a draw is above 0."""
        return (self.log_alpha - TEMPERATURE * math.log(-LOW / HIGH)).sigmoid()

    def loss(self) -> Tensor:
        return self.penalty * self.open_probability().sum()

    def test_gates(self) -> np.ndarray:
        """[layers, heads], without noise."""
        return self._stretched(self.log_alpha.detach().sigmoid()).cpu().numpy()

    def _stretched(self, share: Tensor) -> Tensor:
        gates = (share * (HIGH - LOW) + LOW).clamp(0, 1)
        return nn.functional.pad(gates, (0, 0, 0, self._open_rows), value=1.0)
