"""The game of a model that generates text, greedily and by its own `generate`."""

import copy
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig, PreTrainedModel

from headprune.engines.model_game import ModelGame, Run, Terms
from headprune.models.batching import token_budget
from headprune.models.corpus import Corpus, Positions, decoder_inputs
from headprune.models.gates import counting, gated
from headprune.models.hooks import Hooks
from headprune.models.vetting import check_finite
from headprune.tasks.translation import target_frame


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

    def _at_positions(self, logits: torch.Tensor, positions: Positions) -> torch.Tensor:
        return -functional.cross_entropy(logits, positions.gold, reduction="none")

    def _smooth_metric(self) -> Terms:
        return self._at_positions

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
    prompts = [torch.tensor(item.tokens[: item.positions[0] + 1]) for item in (corpus.items[row] for row in rows)]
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
