"""Gates that are trained while the weights stay fixed."""

import numpy as np
import torch

from headprune.artifacts.masks import Mask
from headprune.config.experiments import SoftMask
from headprune.config.options import Finetune
from headprune.games.model_game import ModelGame
from headprune.models.flops import counting
from headprune.models.hard_concrete import HardConcrete
from headprune.models.training import train
from headprune.progress import progress

# A ranking needs no sweep: a short run with one middling penalty spreads the gates out.
_RANKING_STEPS, _RANKING_BATCH, _RANKING_PENALTY, _RANKING_RATE = 100, 8, 0.01, 0.2


def l0(game: ModelGame, seed: int) -> np.ndarray:
    """Each head's log-alpha after L0 training of all gates."""
    gates = HardConcrete(game.layout, game.layout.layers, _RANKING_PENALTY, _RANKING_RATE).to(game.device)
    options = Finetune(
        steps=_RANKING_STEPS, batch_size=_RANKING_BATCH, precision="bf16" if game.dtype == torch.bfloat16 else "fp32"
    )
    counts: list[int] = []
    with counting(game.model, counts.append, backward=True), torch.random.fork_rng(), torch.enable_grad():
        train(game.model, game.corpus, options, seed, gates=gates)
    game.flops += sum(counts)
    return gates.log_alpha.detach().cpu().numpy()


def soft_mask(game: ModelGame, values: np.ndarray | None, options: SoftMask, seed: int) -> Mask:
    """LAHIS's soft mask: the gates of the heads with the highest `values`, or of random ones, learn from the loss."""
    ranked = np.random.default_rng([seed, 8]).random(game.size) if values is None else values
    heads = np.argsort(-ranked, kind="stable")[: options.gates]
    learned = torch.ones(len(heads))
    optimizer = torch.optim.Adam([learned], lr=options.learning_rate)
    random = np.random.default_rng([seed, 7])
    order = np.concatenate([random.permutation(len(game.corpus)) for _ in range(options.epochs)])
    gates = np.ones((1, game.size), np.float32)
    with progress("training gates", len(order), "step") as bar:
        for row in order:
            learned.grad = torch.tensor(game.slopes(np.array([row]), gates, "loss")[0, heads], dtype=torch.float32)
            optimizer.step()
            gates[0, heads] = learned.numpy()
            bar.update()
    about = {"method": "soft_random" if values is None else "soft", "trained": heads.tolist()}
    return Mask(gates.reshape(game.layout.shape), game.identity, about)
