"""From a checkpoint folder and examples to games on the right device."""

import logging
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel

from headprune.artifacts.examples import Examples
from headprune.config.blocks import Compute, Encoding, Precision
from headprune.engines.model_game import ModelGame
from headprune.engines.text_game import TextGame
from headprune.models.checkpoints import load_model, load_tokenizer
from headprune.models.corpus import Corpus
from headprune.models.devices import pick_devices, pick_dtype
from headprune.tasks import TASKS

log = logging.getLogger(__name__)


class GameMaker:
    """Loads a checkpoint once, for any number of games."""

    def __init__(self, checkpoint: Path, task: str, precision: Precision, compute: Compute, **head: Any) -> None:
        """`head` holds the options of `load_model` for a task head that is not in the checkpoint yet."""
        devices = pick_devices(compute.device, _gpus_to_hold(compute), may_share=compute.gpus > 0)
        self.dtype, self._compute = pick_dtype(precision, devices[0]), compute
        log.info("Running on %s in %s.", ", ".join(map(str, devices)), str(self.dtype).removeprefix("torch."))
        # A generating model may be too large to hold in two precisions.
        dtype = self.dtype if TASKS[task].generates else torch.float32
        placement = _placement(devices, compute.device_map)
        self.model = load_model(checkpoint, task, dtype=dtype, placement=placement, **head).requires_grad_(False)
        self.tokenizer = load_tokenizer(checkpoint)

    def __call__(self, examples: Examples, encoding: Encoding) -> ModelGame:
        corpus = Corpus(self.model, self.tokenizer, examples.items, encoding)
        return game_of(
            self.model,
            corpus,
            self.dtype,
            self._compute.batch_tokens,
            checkpointing=self._compute.gradient_checkpointing,
        )


def _gpus_to_hold(compute: Compute) -> int | None:
    """None is all of them, which a device map gets unless `gpus` names several."""
    if not compute.device_map:
        return 1
    return compute.gpus if compute.gpus > 1 else None


def _placement(devices: tuple[torch.device, ...], device_map: str | None) -> dict[str, Any]:
    """Weights go straight to their device, and only to the GPUs that this job holds."""
    if device_map and devices[0].type == "cuda":
        free = {device.index: torch.cuda.mem_get_info(device)[0] for device in devices}
        return {"device_map": device_map, "max_memory": free}
    return {} if devices[0].type == "cpu" else {"device_map": {"": devices[0]}}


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
