"""Finished studies' compact models: their speed from the served folders, and the first layer alone as a rival."""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from headprune.artifacts.examples import Examples, with_blank_labels
from headprune.artifacts.outcomes import UNPRUNED, Condition, Outcomes
from headprune.artifacts.served_folder import MODEL_FILE
from headprune.compact.model import CompactModel
from headprune.compact.onnx import Served, inputs_of, seconds_per_example
from headprune.compact.pruning import PruningLearner
from headprune.compact.recipe import RATE_ON_TEXT, Distillation, names_above_words
from headprune.config.blocks import Bootstrap, Compact, Encoding
from headprune.evaluation.served import held_out_texts
from headprune.evaluation.significance import summarise
from headprune.models.checkpoints import load_model, load_tokenizer
from headprune.models.corpus import Corpus
from headprune.models.masking import fold_mask
from headprune.tasks import TASKS
from headprune.training.dev_finetuning import trainable_copy
from headprune.training.loop import shuffled_batches, train
from headprune.workflow.exports import Option

TIMED_EXAMPLES = 128


def speed(results: Path, language: str) -> str:
    """Of the whole model, its int8 file and the compact one, on random test examples in batches of like length."""
    folders = [results / "onnx/unpruned", results / "onnx/int8", results / "compact" / language]
    small = CompactModel.load(folders[2], with_weights=False)
    examples = Examples.load(results / f"examples/test/{language}.parquet").items
    examples = [examples[row] for row in np.random.default_rng(0).permutation(len(examples))[:TIMED_EXAMPLES]]
    corpus = small.encode(examples)
    examples = [examples[row] for row in np.argsort(corpus.lengths)]
    models = [(Served(folder), load_tokenizer(folder)) for folder in folders]
    parts = []
    for size in (16, 1):
        batches = [examples[start : start + size] for start in range(0, len(examples), size)]
        runs = [(model, inputs_of(tokenizer, batches, corpus.task.per_token)) for model, tokenizer in models]
        whole, int8, compact = 1000 * seconds_per_example(runs)
        parts.append(f"batch {size}: {compact:.2f} ms, {whole / compact:.1f}× whole, {int8 / compact:.1f}× int8")
    weights = sum(file.stat().st_size for file in (results / "base_model").glob("*.safetensors"))
    size = (folders[2] / MODEL_FILE).stat().st_size
    return "; ".join([*parts, f"{size / 1e6:.1f} MB, {weights / size:.1f}× smaller"])


def first_layer(results: Path, language: str, metric: str) -> str:
    """The compact model's lead over the teacher's first layer, distilled on the same texts for as many steps."""
    task = CompactModel.load(results / "compact" / language, with_weights=False).about["task"]
    checkpoint, choice = results / "base_model", results / f"choices/teachers/{language}.json"
    teacher, tokenizer, encoding = load_model(checkpoint, task), load_tokenizer(checkpoint), Encoding(task=task)
    if choice.exists() and (
        mask := Option.among(checkpoint, list(results.glob(f"masks/*/{language}.json")), choice).mask
    ):
        fold_mask(teacher, mask)
    texts = Examples.load(results / f"examples/unlabelled/{language}.parquet").items
    texts = with_blank_labels(texts[len(held_out_texts(texts)) :], teacher.config.id2label[0], TASKS[task].per_token)
    corpus = Corpus(teacher, tokenizer, texts, encoding)
    student = trainable_copy(teacher, names_above_words(teacher))
    rate = RATE_ON_TEXT / teacher.config.hidden_size
    learner = PruningLearner(student, corpus, Distillation(teacher), rate, 0, torch.float32)
    for block in learner.blocks[2:]:
        block.keep(torch.arange(0))
    steps, batch_size = Compact(flops=[learner.flops]).schedule(has_text=True)
    learner.aim_at(learner.flops, steps)
    train(learner, list(islice(shuffled_batches(corpus.lengths, batch_size, 0), steps)), learner.rate, 0)
    test = Corpus(student, tokenizer, Examples.load(results / f"examples/test/{language}.parquet").items, encoding)
    rival = test.answers(lambda rows, positions: test.logits_at(student.eval(), rows, positions), 2048)
    (own,) = Outcomes.load(results / f"choices/outcomes/compact/{language}.parquet").predicted.values()
    pair = Outcomes(
        language, test.labels, test.groups, test.whole_gold, {UNPRUNED: rival, Condition("compact", "", 0): own}, {}
    )
    row = 100 * summarise([pair], metric, Bootstrap(), seed=0).loc[0, ["baseline", "delta", "ci_low", "ci_high"]]
    return "first layer {:.1f}; compact leads by {:+.1f} ({:+.1f} to {:+.1f})".format(*row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a study with raw text and test data, of a fine-tuned model")
    parser.add_argument("languages", nargs="+")
    parser.add_argument("--rival", metavar="METRIC", help="train the rival instead of timing, and test by this metric")
    given = parser.parse_args()
    for language in given.languages:
        found = first_layer(given.results, language, given.rival) if given.rival else speed(given.results, language)
        print(f"{given.results.name} {language}: {found}", flush=True)


if __name__ == "__main__":
    main()
