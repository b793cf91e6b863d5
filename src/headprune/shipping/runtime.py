"""An exported model's answers, speed and size, as its users will find them."""

import time
from pathlib import Path

import numpy as np
import onnxruntime
import torch

from headprune.engines.batching import length_sorted_batches
from headprune.models.corpus import Corpus
from headprune.runtime.progress import progress
from headprune.shipping.export import MODEL_FILE

_BATCH_TOKENS = 512
_TIMED_BATCH, _TIMED_BATCHES, _TIMED_ROUNDS = 16, 2, 2
_CPU = torch.device("cpu")


class Exported:
    """A folder from `export_onnx`, on examples that its own tokenizer has encoded. It runs on one thread."""

    def __init__(self, folder: Path, corpus: Corpus) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(folder / MODEL_FILE, options, ["CPUExecutionProvider"])
        self._names = [each.name for each in self._session.get_inputs()]
        self.corpus = corpus

    def logits(self, rows: np.ndarray) -> np.ndarray:
        inputs = self.corpus.padded(rows, _CPU)
        return self._session.run(["logits"], {name: inputs[name].numpy() for name in self._names})[0]

    def answers(self) -> list[np.ndarray]:
        """Each example's label ids. A word that this model's tokenizer loses has no answer."""
        corpus = self.corpus
        found = {}
        with progress("running the exported model", len(corpus), "example") as bar:
            for rows in length_sorted_batches(corpus.lengths, _BATCH_TOKENS, padded=True):
                labels = corpus.slots(rows, _CPU).read(torch.from_numpy(self.logits(rows))).argmax(-1)
                for row, said in zip(rows, labels.split([len(corpus.gold[row]) for row in rows]), strict=True):
                    found[row] = corpus.whole_answer(row, said.int().numpy())
                bar.update(len(rows))
        return [found[row] for row in range(len(corpus))]


def seconds_per_example(models: list[Exported]) -> np.ndarray:
    """For each model, on the same examples of about the median length.

    They take turns, the best round counts, and the clock is the CPU's, so other jobs disturb the ratio little.
    """
    by_length = np.argsort(models[0].corpus.lengths, kind="stable")
    count = min(len(by_length), _TIMED_BATCH * _TIMED_BATCHES)
    rows = by_length[(len(by_length) - count) // 2 :][:count]
    batches = [rows[start : start + _TIMED_BATCH] for start in range(0, count, _TIMED_BATCH)]
    seconds = np.empty((_TIMED_ROUNDS, len(batches), len(models)))
    for place in np.ndindex(seconds.shape):
        started = time.thread_time()
        models[place[2]].logits(batches[place[1]])
        seconds[place] = time.thread_time() - started
    return seconds.min(0).sum(0) / count


def unknown_share(corpus: Corpus) -> float:
    """The share of the examples' tokens that are the unknown one."""
    unknown = sum(item.tokens.count(corpus.tokenizer.unk_token_id) for item in corpus.items)
    return unknown / int(corpus.lengths.sum())


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir() if path.is_file())
