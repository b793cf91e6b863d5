"""Greedy text from a model's own `generate`, with its key-value cache."""

import copy
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig, PreTrainedModel

from headprune.models.corpus import Corpus, decoder_inputs
from headprune.models.finite import check_finite
from headprune.models.hooks import Hooks
from headprune.tasks.translation import target_frame


def generate(model: PreTrainedModel, corpus: Corpus, rows: np.ndarray) -> list[str]:
    """What the model writes after each example's prompt."""
    inputs_for = _translation_inputs if model.config.is_encoder_decoder else _prompt_inputs
    inputs, given = inputs_for(model, corpus, rows)
    usual = [corpus.task.answer_tokens(corpus.items[row]) for row in rows]
    limits = [min(corpus.encoding.max_new_tokens or each, corpus.max_length - 2) for each in usual]
    largest: list[torch.Tensor] = []
    with torch.no_grad(), Hooks() as hooks:
        hooks.after(model.get_output_embeddings(), lambda _, __, logits: largest.append(logits.amax()))
        output = _greedy(model).generate(**inputs, max_new_tokens=max(limits))
    check_finite(torch.stack(largest), "model's logits")
    # Each row is cut at its own limit, so that its text does not depend on its batch.
    kept = [tokens[given : given + limit] for tokens, limit in zip(output.tolist(), limits, strict=True)]
    return [text.strip() for text in corpus.tokenizer.batch_decode(kept, skip_special_tokens=True)]


def _greedy(model: PreTrainedModel) -> PreTrainedModel:
    """The same layers with another generation config, from which `generate` fills every setting that it lacks."""
    own = model.generation_config
    kept = {name: getattr(own, name) for name in ("bos_token_id", "eos_token_id", "pad_token_id")}
    # Marian's padding token was added after training, and has a logit that means nothing.
    if own.bad_words_ids == [[own.pad_token_id]]:
        kept["bad_words_ids"] = own.bad_words_ids
    greedy = copy.copy(model)
    greedy.generation_config = GenerationConfig(**kept, do_sample=False, num_beams=1)
    return greedy


def _prompt_inputs(model: PreTrainedModel, corpus: Corpus, rows: np.ndarray) -> tuple[dict[str, Any], int]:
    prompts = [torch.tensor(item.tokens[: item.slots[0] + 1]) for item in (corpus.items[row] for row in rows)]
    # Finished rows are filled with this token, so it must be one that decoding drops.
    tokenizer = corpus.tokenizer
    filler = tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id
    tokens = pad_sequence(prompts, True, filler, "left").to(model.device)
    attended = pad_sequence([torch.ones_like(prompt) for prompt in prompts], True, 0, "left").to(model.device)
    return {"input_ids": tokens, "attention_mask": attended, "pad_token_id": filler}, tokens.shape[1]


def _translation_inputs(model: PreTrainedModel, corpus: Corpus, rows: np.ndarray) -> tuple[dict[str, Any], int]:
    # The decoder starts as it does in training, which for mBART includes the language's code.
    probe = torch.tensor([corpus.tokenizer(text_target="a")["input_ids"]])
    start = decoder_inputs(model, probe)[:, : target_frame(corpus.tokenizer)[0] + 1]
    inputs = corpus.padded(rows, model.device) | {"decoder_input_ids": start.repeat(len(rows), 1).to(model.device)}
    return {**inputs, "decoder_start_token_id": int(start[0, 0])}, start.shape[1]
