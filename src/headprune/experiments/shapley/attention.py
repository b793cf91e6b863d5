"""Where each head looks: on one example in full, and at separators over the whole dev subset."""

import numpy as np
import torch
from transformers import PreTrainedTokenizerBase

from headprune.artifacts.records import AttentionView
from headprune.engines.model_game import ModelGame
from headprune.models.attention import attention_weights
from headprune.models.batching import length_sorted_batches


def attention_view(game: ModelGame, tokenizer: PreTrainedTokenizerBase, language: str, example: int) -> AttentionView:
    """A head attends mainly to separators in an input when they get over half of its ordinary tokens' attention."""
    model, corpus = game.model, game.corpus
    special = torch.tensor(sorted(set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}), device=game.device)

    def weights_for(rows: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        inputs = corpus.padded(rows, game.device)
        return attention_weights(model, inputs)[0], inputs["input_ids"]  # [examples, heads, from, to]

    mainly_separators = torch.zeros(game.size, device=game.device)
    for rows in length_sorted_batches(corpus.lengths, game.batch_tokens, padded=True):
        weights, tokens = weights_for(rows)
        separators = torch.isin(tokens, special).float()
        ordinary = 1 - separators
        mass = torch.einsum("ehft,ef,et->eh", weights, ordinary, separators) / ordinary.sum(1, keepdim=True).clamp(
            min=1
        )
        mainly_separators += (mass > 0.5).sum(0)
    weights, tokens = weights_for(np.array([example % len(corpus)]))
    strongest = weights[0].max(-1)
    return AttentionView(
        language=language,
        tokens=[tokenizer.decode([token]).strip() or "▁" for token in tokens[0].tolist()],
        targets=strongest.indices.tolist(),
        weights=strongest.values.cpu().double().round(decimals=3).tolist(),
        separator_share=(mainly_separators / len(corpus)).tolist(),
    )
