"""Tunes MiniLM or XLM-R base for NLI on a CPU, for the XNLI studies in docs/results.md.

The workflow's own `finetune` trains every layer, with dropout, which takes twice as long per pair.
"""

import argparse
import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, PreTrainedModel

from headprune.models.devices import pick_dtype

LABELS = ["contradiction", "entailment", "neutral"]
MAX_LENGTH = 128
SHORT_TOKENS = 30


@dataclass(frozen=True)
class Recipe:
    """A model leaves chance sooner on short pairs, so the first `short_steps` take only those."""

    base: str
    steps: int
    batch: int
    rate: float
    frozen_layers: int
    warm_up_steps: int
    decay_steps: int
    short_steps: int


RECIPES = {
    "minilm": Recipe("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 700, 24, 1e-4, 0, 40, 660, 0),
    "xlm-r": Recipe("FacebookAI/xlm-roberta-base", 1520, 16, 3e-5, 4, 80, 700, 200),
}


def untrained_model(recipe: Recipe) -> PreTrainedModel:
    model = AutoModelForSequenceClassification.from_pretrained(
        recipe.base, id2label=dict(enumerate(LABELS)), label2id={name: index for index, name in enumerate(LABELS)}
    )
    layers = model.base_model.encoder.layer
    for frozen in (model.base_model.embeddings, layers[: recipe.frozen_layers]):
        frozen.requires_grad_(False)
    # The classifier reads the first token alone, so the rest of the last layer skips the others.
    layers[-1].attention.output.register_forward_pre_hook(lambda _, states: tuple(each[:, :1] for each in states))
    # Dropout stays off: no pair is seen twice.
    return model.eval()


def batches(recipe: Recipe, lengths: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """Rows of like length, so that next to nothing is padding."""
    order = random.permutation(len(lengths))
    general, rest = np.split(order, [(recipe.steps - recipe.short_steps) * recipe.batch])
    short = rest[lengths[rest] <= SHORT_TOKENS][: recipe.short_steps * recipe.batch]
    return [
        batch
        for rows in (short, general)
        for batch in random.permutation(rows[np.argsort(lengths[rows], kind="stable")].reshape(-1, recipe.batch))
    ]


def main(model_name: str, pairs_file: Path, checkpoint: Path) -> None:
    recipe = RECIPES[model_name]
    torch.manual_seed(0)
    pairs = pd.read_table(pairs_file, names=["premise", "hypothesis", "label"], quoting=csv.QUOTE_NONE, na_filter=False)
    tokenizer = AutoTokenizer.from_pretrained(recipe.base)
    model = untrained_model(recipe)
    encoded = tokenizer(list(pairs["premise"]), list(pairs["hypothesis"]), truncation=True, max_length=MAX_LENGTH)
    tokens, gold = encoded["input_ids"], torch.tensor([LABELS.index(label) for label in pairs["label"]])

    body = [weight for weight in model.base_model.parameters() if weight.requires_grad]
    head = list(model.classifier.parameters())
    groups: list[dict[str, object]] = [{"params": body}, {"params": head, "lr": 5 * recipe.rate}]
    optimizer = torch.optim.AdamW(groups, recipe.rate, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / recipe.warm_up_steps, 1, (recipe.steps - step) / recipe.decay_steps)
    )
    in_bf16 = pick_dtype("auto", model.device) == torch.bfloat16
    losses = []
    for rows in batches(recipe, np.array([len(each) for each in tokens]), np.random.default_rng(0)):
        inputs = tokenizer.pad({"input_ids": [tokens[row] for row in rows]}, return_tensors="pt")
        with torch.autocast("cpu", torch.bfloat16, enabled=in_bf16):
            loss = model(**inputs, labels=gold[rows]).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(body + head, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        losses.append(loss.item())
        if len(losses) % 50 == 0:
            print(f"step {len(losses)}: loss {np.mean(losses[-50:]):.3f}", flush=True)
    model.save_pretrained(checkpoint)
    tokenizer.save_pretrained(checkpoint)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model_name", choices=RECIPES)
    parser.add_argument("pairs_file", type=Path, help="MultiNLI pairs: premise, hypothesis and label, with no header")
    parser.add_argument("checkpoint", type=Path, help="the folder to write")
    main(**vars(parser.parse_args()))
