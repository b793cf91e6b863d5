"""Tunes XLM-R base for NLI in an hour of two CPU cores, for the XNLI study in docs/results.md.

The workflow's own `finetune` trains every layer, with dropout, which takes twice as long per pair.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, PreTrainedModel

BASE = "FacebookAI/xlm-roberta-base"
LABELS = ["contradiction", "entailment", "neutral"]
STEPS, BATCH, RATE, FROZEN_LAYERS, MAX_LENGTH = 1520, 16, 3e-5, 4, 128
WARM_UP_STEPS, DECAY_STEPS = 80, 700
# A model leaves chance sooner on short pairs, and they are cheap. All later steps take every length.
SHORT_STEPS, SHORT_TOKENS = 200, 30


def untrained_model() -> PreTrainedModel:
    model = AutoModelForSequenceClassification.from_pretrained(
        BASE, id2label=dict(enumerate(LABELS)), label2id={name: index for index, name in enumerate(LABELS)}
    )
    layers = model.base_model.encoder.layer
    for frozen in (model.base_model.embeddings, layers[:FROZEN_LAYERS]):
        frozen.requires_grad_(False)
    # The classifier reads the first token alone, so the rest of the last layer skips the others.
    layers[-1].attention.output.register_forward_pre_hook(lambda _, states: tuple(each[:, :1] for each in states))
    # Dropout stays off: no pair is seen twice.
    return model.eval()


def batches(lengths: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """Rows of like length, so that next to nothing is padding."""
    order = random.permutation(len(lengths))
    general, rest = np.split(order, [(STEPS - SHORT_STEPS) * BATCH])
    short = rest[lengths[rest] <= SHORT_TOKENS][: SHORT_STEPS * BATCH]
    return [
        batch
        for rows in (short, general)
        for batch in random.permutation(rows[np.argsort(lengths[rows], kind="stable")].reshape(-1, BATCH))
    ]


def main(pairs_file: Path, checkpoint: Path) -> None:
    torch.manual_seed(0)
    pairs = pd.read_table(pairs_file, names=["premise", "hypothesis", "label"], quoting=csv.QUOTE_NONE, na_filter=False)
    tokenizer, model = AutoTokenizer.from_pretrained(BASE), untrained_model()
    encoded = tokenizer(list(pairs["premise"]), list(pairs["hypothesis"]), truncation=True, max_length=MAX_LENGTH)
    tokens, gold = encoded["input_ids"], torch.tensor([LABELS.index(label) for label in pairs["label"]])

    body = [weight for weight in model.base_model.parameters() if weight.requires_grad]
    head = list(model.classifier.parameters())
    groups: list[dict[str, object]] = [{"params": body}, {"params": head, "lr": 5 * RATE}]
    optimizer = torch.optim.AdamW(groups, RATE, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / WARM_UP_STEPS, 1, (STEPS - step) / DECAY_STEPS)
    )
    losses = []
    for rows in batches(np.array([len(each) for each in tokens]), np.random.default_rng(0)):
        inputs = tokenizer.pad({"input_ids": [tokens[row] for row in rows]}, return_tensors="pt")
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
    parser.add_argument("pairs_file", type=Path, help="MultiNLI pairs: premise, hypothesis and label, with no header")
    parser.add_argument("checkpoint", type=Path, help="the folder to write")
    main(**vars(parser.parse_args()))
