"""Fine-tune on one language's dev subset: on all of it to keep the model, or on a part to answer the rest."""

from pathlib import Path

import numpy as np

from headprune.artifacts.examples import Examples
from headprune.artifacts.masks import open_mask
from headprune.artifacts.records import DevAnswers
from headprune.config.blocks import Compute, Encoding, Finetune
from headprune.data.subsets import hold_out
from headprune.engines.features import masked_answers
from headprune.engines.model_game import ModelGame
from headprune.models.checkpoints import load_tokenizer, save_checkpoint
from headprune.models.corpus import Corpus, group_ids
from headprune.models.devices import pick_device
from headprune.models.fetching import label_names_of
from headprune.training.finetuning import tuned_model


def main(
    checkpoint: Path,
    dev: Path,
    encoding: Encoding,
    control: Finetune,
    seed: int,
    compute: Compute,
    state: Path,
    tuned: Path | None = None,
    answers: Path | None = None,
) -> None:
    examples, tokenizer = Examples.load(dev).items, load_tokenizer(checkpoint)
    training, held_out = hold_out(group_ids(examples), seed) if answers else (np.arange(len(examples)), None)
    used, device = [examples[row] for row in training], pick_device(compute)
    labels = label_names_of(checkpoint)
    model = tuned_model(checkpoint, used, labels, encoding, control, seed, device, state, keeps_rare_labels=True)
    if tuned:
        save_checkpoint(model, tokenizer, tuned)
    if answers:
        game = ModelGame(model, Corpus(model, tokenizer, examples, encoding), batch_tokens=compute.batch_tokens)
        (said,) = masked_answers(game, [open_mask(game.identity)], held_out)
        DevAnswers.of(game.corpus, {"finetune": said}).save(answers)
