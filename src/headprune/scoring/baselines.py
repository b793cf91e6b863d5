"""Scores that say how much a head matters but not in which direction: gradients, confidence and L0 gates."""

import numpy as np
import torch

from headprune.config.blocks import Finetune
from headprune.engines.method_input import MethodInput
from headprune.engines.model_game import ModelGame
from headprune.models.attention import attention_weights
from headprune.models.gates import counting
from headprune.training.finetuning import finetune
from headprune.training.hard_concrete import HardConcrete

# A ranking needs no sweep: a short run with one middling penalty spreads the gates out.
_RANKING_STEPS, _RANKING_BATCH, _RANKING_PENALTY, _RANKING_RATE = 100, 8, 0.01, 0.2


def gradient(given: MethodInput) -> np.ndarray:
    """Michel et al. (2019): the mean over examples of |dLoss/dgate|, L2-normalised in each layer."""
    importance = np.abs(_gradients(given.game)).mean(0).reshape(given.game.layout.shape)  # [layers, heads]
    return importance / np.maximum(np.linalg.norm(importance, axis=1, keepdims=True), 1e-20)


def lahis(given: MethodInput) -> np.ndarray:
    """Liu et al. (2025): that mean, times the share of examples whose loss falls as the gate opens further."""
    gradients = _gradients(given.game)  # [examples, heads]
    return np.abs(gradients).mean(0) * (gradients < 0).mean(0)


def _gradients(game: ModelGame) -> np.ndarray:
    rows = np.arange(len(game.denominators))
    return game.gradients(rows, np.ones((len(rows), game.size)), "loss")


def confidence(given: MethodInput) -> np.ndarray:
    """End-of-sentence tokens take part neither as the one that looks nor as the one looked at."""
    game = given.game
    corpus, model = game.corpus, game.model
    ends = [each for each in (corpus.tokenizer.eos_token_id, corpus.tokenizer.sep_token_id) if each is not None]
    end_ids = torch.tensor(ends, dtype=torch.long, device=game.device)

    def sums(rows: np.ndarray) -> np.ndarray:
        inputs = corpus.padded(rows, game.device)
        source = inputs["attention_mask"].bool() & ~torch.isin(inputs["input_ids"], end_ids)
        sides = [(source, source)]
        if (decoded := inputs.get("decoder_input_ids")) is not None:
            lengths = torch.tensor([len(corpus.items[row].targets) for row in rows])
            steps = torch.arange(decoded.shape[1]) < lengths[:, None]
            target = steps.to(game.device) & ~torch.isin(decoded, end_ids)
            sides += [(target, target), (target, source)]
        with counting(model, game.engine.count):
            stacks = attention_weights(model, inputs)
        totals = []
        for weights, (queries, keys) in zip(stacks, sides, strict=True):
            # weights: [examples, layers × heads, from, to]; queries and keys: [examples, tokens]
            largest = ((weights * keys[:, None, None]).amax(-1) * queries[:, None]).sum((0, 2))
            totals.append(torch.stack([largest, queries.sum().expand_as(largest)]))
        return torch.cat(totals, dim=1).cpu().numpy()

    largest, queries = np.sum([found for _, found in game.in_batches(np.arange(len(corpus)), sums)], axis=0)
    return largest / queries


def l0(given: MethodInput) -> np.ndarray:
    """Each head's log-alpha after L0 training of all gates."""
    game = given.game
    gates = HardConcrete(game.layout, game.layout.layers, _RANKING_PENALTY, _RANKING_RATE).to(game.device)
    settings = Finetune(
        steps=_RANKING_STEPS, batch_size=_RANKING_BATCH, precision="bf16" if game.dtype == torch.bfloat16 else "fp32"
    )
    counts: list[int] = []
    with counting(game.model, counts.append, backward=True):
        finetune(game.model, game.corpus, settings, given.seed, gates=gates)
    game.flops += sum(counts)
    return gates.log_alpha.detach().cpu().numpy()
