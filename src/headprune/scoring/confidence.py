"""Voita et al.'s confidence: the mean of a head's largest attention weight."""

import numpy as np
import torch

from headprune.games.method_input import MethodInput
from headprune.models.attention import attention_weights
from headprune.models.flops import counting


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
