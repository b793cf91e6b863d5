"""Fine-tuning a model's weights, Hard Concrete gates on its heads, or both."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import entr
from torch.nn import functional
from transformers import PreTrainedModel

from headprune.artifacts.examples import Example, Examples
from headprune.artifacts.fingerprints import ALGORITHMS, fingerprint, model_fingerprint
from headprune.artifacts.masks import Mask
from headprune.config.blocks import Encoding, Finetune
from headprune.config.experiments import L0
from headprune.data.labels import match_labels
from headprune.models.anatomy import identity_of, layout_of, stack_layers
from headprune.models.checkpoints import load_model, load_tokenizer, output_names
from headprune.models.corpus import Corpus
from headprune.models.devices import pick_dtype
from headprune.models.gates import gated
from headprune.models.vetting import check_finite, vet
from headprune.tasks import TASKS
from headprune.training.dropout import quick_dropout
from headprune.training.hard_concrete import HardConcrete
from headprune.training.loop import STEPS_IN_SHOWN_LOSS, Learner, shuffled_batches, train
from headprune.training.rare_labels import with_made_up

_NEARLY_GUESSING = 0.97

log = logging.getLogger(__name__)


def finetune(
    model: PreTrainedModel,
    corpus: Corpus,
    settings: Finetune,
    seed: int,
    state: Path | None = None,
    gates: HardConcrete | None = None,
) -> None:
    """Tunes `gates`, and those weights of `model` that require gradients, in place. `state` keeps the progress."""
    if settings.freeze_embeddings:
        getattr(model.base_model, "embeddings", model.get_input_embeddings()).requires_grad_(False)
    # Dropout is for weights that learn.
    model.train(any(weight.requires_grad for weight in model.parameters()))
    batches = list(islice(shuffled_batches(corpus.lengths, settings.batch_size, seed), settings.steps))
    rising = settings.warmup * settings.steps

    def rate(step: int) -> float:
        return min((step + 1) / (rising + 1), (settings.steps - step) / (settings.steps - rising))

    losses = train(_Finetuner(model, corpus, settings, gates), batches, rate, seed, state)
    model.eval().requires_grad_(False)
    if len(losses) == STEPS_IN_SHOWN_LOSS and not corpus.generates:
        _warn_if_only_guessing(float(np.mean(losses)), corpus)


@contextmanager
def training_pass(model: PreTrainedModel, dtype: torch.dtype) -> Iterator[None]:
    """Inside the block, the model's products are in `dtype`, and its dropout is quick."""
    with torch.autocast(model.device.type, torch.bfloat16, enabled=dtype == torch.bfloat16), quick_dropout(model):
        yield


def label_loss(model: PreTrainedModel, corpus: Corpus, rows: np.ndarray) -> torch.Tensor:
    """The cross-entropy of a batch. Its divisor is fixed, so that words weigh the same in short and long sentences."""
    positions = corpus.positions(rows, model.device)
    loss = functional.cross_entropy(corpus.logits_at(model, rows, positions), positions.gold, reduction="sum")
    return loss / (len(rows) * corpus.labels_per_example)


class _Finetuner(Learner):
    title = "fine-tuning"

    def __init__(self, model: PreTrainedModel, corpus: Corpus, settings: Finetune, gates: HardConcrete | None) -> None:
        self._model, self._corpus, self._gates = model, corpus, gates
        self._dtype = pick_dtype(settings.precision, model.device)
        self._cure = f"Lower learning_rate, which is {settings.learning_rate:g}; the usual range is 1e-5 to 1e-4."
        self.tensors = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
        self._weights = list(self.tensors.values())
        groups = [{"params": self._weights, "peak": settings.learning_rate, "weight_decay": 0.01}]
        if gates:
            self.tensors["log_alpha"] = gates.log_alpha
            groups.append({"params": [gates.log_alpha], "peak": gates.learning_rate, "weight_decay": 0})
        self.optimizer = torch.optim.AdamW(groups, fused=model.device.type != "mps")
        log.info("Training on %s in %s.", model.device, str(self._dtype).removeprefix("torch."))

    def backward(self, rows: np.ndarray) -> float:
        model, gates = self._model, self._gates
        with training_pass(model, self._dtype), gated(model, gates.draw(len(rows))) if gates else nullcontext():
            loss = label_loss(model, self._corpus, rows)
        (loss + gates.loss() if gates else loss).backward()
        norm = torch.nn.utils.clip_grad_norm_(self._weights, 1.0)
        check_finite(loss + norm.to(loss), "loss or gradients of a training step", f"Training diverged. {self._cure}")
        return loss.item()

    def status(self) -> dict[str, Any]:
        if not self._gates:
            return {}
        return {"heads_kept": int(np.count_nonzero(self._gates.test_gates()[: len(self._gates.log_alpha)]))}


def _warn_if_only_guessing(loss: float, corpus: Corpus) -> None:
    """Said at once, since the checks on dev data come only after all heads have been scored."""
    counts = np.bincount(np.concatenate(corpus.gold))
    guessing = entr(counts / counts.sum()).sum()
    if loss > _NEARLY_GUESSING * guessing:
        log.warning(
            "Warning: training ended at a loss of %.2f, and guessing from the labels' shares gives %.2f. The model has "
            "learnt little, so its heads' scores will mean little. Try more steps, a warm-up or a lower learning rate.",
            loss,
            guessing,
        )


def tuned_model(
    folder: Path,
    examples: list[Example],
    labels: list[str],
    encoding: Encoding,
    settings: Finetune,
    seed: int,
    device: torch.device,
    state_folder: Path,
    keeps_rare_labels: bool = False,
) -> PreTrainedModel:
    """The model in `folder`, trained on `examples`. A run that was killed or is finished is taken up from its state.

    `keeps_rare_labels` is for a model that already does the task, and meets only a few examples.
    """
    torch.manual_seed(seed)
    model = load_model(folder, encoding.task, labels, for_training=True).to(device)
    tokenizer = load_tokenizer(folder)
    vet(model, tokenizer)
    corpus = Corpus(model, tokenizer, examples, encoding)
    if keeps_rare_labels:
        corpus = corpus.of_items(with_made_up(model.eval(), corpus, np.arange(len(corpus)), seed))
    key = fingerprint(ALGORITHMS["finetune"], model_fingerprint(folder), corpus.as_state_key(), labels, settings, seed)
    finetune(model, corpus, settings, seed, state_folder / f"finetune-{key}.pt")
    return model


def l0_pruned(
    folder: Path,
    examples: Examples,
    encoding: Encoding,
    settings: L0,
    penalty: float,
    seed: int,
    device: torch.device,
    state_folder: Path,
) -> tuple[PreTrainedModel, Mask]:
    """Voita et al.: train from the converged model, with each open head costing `penalty`."""
    model = load_model(folder, encoding.task).to(device)
    if not TASKS[encoding.task].generates:
        examples = match_labels(examples, output_names(model))
    corpus, layout = Corpus(model, load_tokenizer(folder), examples.items, encoding), layout_of(model)
    # Where only the encoder is pruned, the decoder stays fixed, so that it cannot take over the lost heads' work.
    stacks = stack_layers(model)[: 1 if settings.attention == "encoder" else None]
    for _, layers in stacks:
        for layer in layers:
            layer.requires_grad_(settings.train_weights)
    gated_layers = sum(len(layers) for _, layers in stacks)
    gates = HardConcrete(layout, gated_layers, penalty, settings.gate_learning_rate).to(device)
    schedule = Finetune(**settings.model_dump(include={"steps", "batch_size", "learning_rate", "precision"}))
    shared = settings.model_dump(exclude={"lambdas"})
    key = fingerprint(ALGORITHMS["finetune"], model_fingerprint(folder), corpus.as_state_key(), shared, penalty, seed)
    finetune(model, corpus, schedule, seed, state_folder / f"l0-{key}.pt", gates)
    about = {"method": "l0", "lambda": penalty, "open_probability": gates.open_probability().tolist()}
    return model, Mask(gates.test_gates(), identity_of(model), about)
