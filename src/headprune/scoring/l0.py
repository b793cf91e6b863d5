"""A ranking from Hard Concrete gates, trained while the weights stay fixed."""

import numpy as np
import torch

from headprune.config.options import Finetune
from headprune.games.method_input import MethodInput
from headprune.models.flops import counting
from headprune.training.hard_concrete import HardConcrete
from headprune.training.loop import train

# A ranking needs no sweep: a short run with one middling penalty spreads the gates out.
_RANKING_STEPS, _RANKING_BATCH, _RANKING_PENALTY, _RANKING_RATE = 100, 8, 0.01, 0.2


def l0(given: MethodInput) -> np.ndarray:
    """Each head's log-alpha after L0 training of all gates."""
    game = given.game
    gates = HardConcrete(game.layout, game.layout.layers, _RANKING_PENALTY, _RANKING_RATE).to(game.device)
    options = Finetune(
        steps=_RANKING_STEPS, batch_size=_RANKING_BATCH, precision="bf16" if game.dtype == torch.bfloat16 else "fp32"
    )
    counts: list[int] = []
    with counting(game.model, counts.append, backward=True), torch.random.fork_rng(), torch.enable_grad():
        train(game.model, game.corpus, options, given.seed, gates=gates)
    game.flops += sum(counts)
    return gates.log_alpha.detach().cpu().numpy()
