"""From a checkpoint folder and examples to games on the right device."""

from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel

from headprune.artifacts.examples import Examples
from headprune.config.options import Compute, Encoding, Precision
from headprune.games.model_game import ModelGame
from headprune.games.text_game import TextGame
from headprune.models.checkpoints import load_model, load_tokenizer
from headprune.models.corpus import Corpus
from headprune.models.devices import pick_device, pick_dtype
from headprune.tasks import TASKS


class GameMaker:
    """Loads a checkpoint once, for any number of games."""

    def __init__(self, checkpoint: Path, task: str, precision: Precision, compute: Compute, **head: Any) -> None:
        """`head` holds the options of `load_model` for a task head that is not in the checkpoint yet."""
        device = pick_device(compute.device)
        self._dtype, self._compute = pick_dtype(precision, device), compute
        # A generating model may be too large to hold in two precisions.
        dtype = self._dtype if TASKS[task].generates else torch.float32
        model = load_model(checkpoint, task, dtype=dtype, device_map=compute.device_map, **head).requires_grad_(False)
        self.model = model if compute.device_map else model.to(device)
        self.tokenizer = load_tokenizer(checkpoint)

    def __call__(self, examples: Examples, encoding: Encoding) -> ModelGame:
        corpus = Corpus(self.model, self.tokenizer, examples.items, encoding)
        return game_of(
            self.model,
            corpus,
            self._dtype,
            self._compute.batch_tokens,
            checkpointing=self._compute.gradient_checkpointing,
        )


def game_of(
    model: PreTrainedModel, corpus: Corpus, dtype: torch.dtype, batch_tokens: int | None = None, **options: bool
) -> ModelGame:
    """The kind of game that the corpus's task calls for."""
    return (TextGame if corpus.generates else ModelGame)(model, corpus, dtype, batch_tokens, **options)


def load_game(
    checkpoint: Path,
    examples: Path,
    encoding: Encoding,
    precision: Precision,
    compute: Compute,
    size: int | None = None,
) -> ModelGame:
    """With `size`, on the first few examples."""
    return GameMaker(checkpoint, encoding.task, precision, compute)(
        Examples(Examples.load(examples).items[:size]), encoding
    )
