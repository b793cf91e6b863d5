"""From a folder and training examples to a tuned model, or to one with learned gates."""

from pathlib import Path

import numpy as np
import torch
from transformers import PreTrainedModel

from headprune.artifacts.examples import Example, Examples
from headprune.artifacts.fingerprints import fingerprint, model_fingerprint
from headprune.artifacts.masks import Mask
from headprune.artifacts.versions import ALGORITHMS
from headprune.config.experiments import L0
from headprune.config.options import Encoding, Finetune
from headprune.data.labels import match_labels
from headprune.models.anatomy import identity_of, layout_of, stack_layers
from headprune.models.checkpoints import load_model, load_tokenizer, output_names
from headprune.models.corpus import Corpus
from headprune.models.vetting import vet
from headprune.tasks import TASKS
from headprune.training.hard_concrete import HardConcrete
from headprune.training.loop import train
from headprune.training.rare_labels import made_up_examples


def tuned_model(
    folder: Path,
    examples: list[Example],
    labels: list[str],
    encoding: Encoding,
    options: Finetune,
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
        made_up = made_up_examples(model.eval(), corpus, np.arange(len(corpus)), seed)
        corpus = corpus.of_items([*corpus.items, *made_up])
    key = fingerprint(ALGORITHMS["finetune"], model_fingerprint(folder), corpus.as_state_key(), labels, options, seed)
    train(model, corpus, options, seed, state_folder / f"finetune-{key}.pt")
    return model


def l0_pruned(
    folder: Path,
    examples: Examples,
    encoding: Encoding,
    options: L0,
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
    stacks = stack_layers(model)[: 1 if options.attention == "encoder" else None]
    for _, layers in stacks:
        for layer in layers:
            layer.requires_grad_(options.train_weights)
    gated_layers = sum(len(layers) for _, layers in stacks)
    gates = HardConcrete(layout, gated_layers, penalty, options.gate_learning_rate).to(device)
    schedule = Finetune(**options.model_dump(include={"steps", "batch_size", "learning_rate", "precision"}))
    settings = options.model_dump(exclude={"lambdas"})
    key = fingerprint(ALGORITHMS["finetune"], model_fingerprint(folder), corpus.as_state_key(), settings, penalty, seed)
    train(model, corpus, schedule, seed, state_folder / f"l0-{key}.pt", gates)
    about = {"method": "l0", "lambda": penalty, "open_probability": gates.open_probability().tolist()}
    return model, Mask(gates.test_gates(), identity_of(model), about)
