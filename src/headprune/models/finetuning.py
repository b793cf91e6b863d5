"""From a pretrained folder and training examples to a tuned model."""

from pathlib import Path

import torch
from transformers import PreTrainedModel

from headprune.artifacts.examples import Example
from headprune.artifacts.fingerprints import fingerprint, model_fingerprint
from headprune.config.study import Encoding, Finetune
from headprune.models.checkpoints import load_model, load_tokenizer
from headprune.models.corpus import Corpus
from headprune.models.training import train
from headprune.versions import ALGORITHMS


def tuned_model(
    folder: Path,
    examples: list[Example],
    labels: list[str],
    encoding: Encoding,
    options: Finetune,
    seed: int,
    device: torch.device,
    state_folder: Path,
) -> PreTrainedModel:
    torch.manual_seed(seed)
    model = load_model(folder, encoding.task, labels, for_training=True).to(device)
    corpus = Corpus(model, load_tokenizer(folder), examples, encoding)
    key = fingerprint(ALGORITHMS["finetune"], model_fingerprint(folder), corpus.items, labels, options, seed)
    train(model, corpus, options, seed, state_folder / f"finetune-{key}.pt")
    return model
