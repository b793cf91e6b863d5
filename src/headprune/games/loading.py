"""From a checkpoint folder and examples to games on the right device."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.config.data import TaskName
from headprune.config.study import Compute, Encoding, Precision
from headprune.games.model_game import ModelGame
from headprune.models.checkpoints import load_model, load_tokenizer
from headprune.models.corpus import Corpus
from headprune.models.devices import pick_device, pick_dtype


class GameMaker:
    """Loads a checkpoint once, for any number of games."""

    def __init__(self, checkpoint: Path, task: TaskName, precision: Precision, compute: Compute) -> None:
        device = pick_device(compute.device)
        self.model = load_model(checkpoint, task).to(device)
        self.tokenizer = load_tokenizer(checkpoint)
        self._dtype, self._batch_tokens = pick_dtype(precision, device), compute.batch_tokens

    def __call__(self, examples: Examples, encoding: Encoding) -> ModelGame:
        corpus = Corpus(self.model, self.tokenizer, examples.items, encoding)
        return ModelGame(self.model, corpus, self._dtype, self._batch_tokens)


def load_game(
    checkpoint: Path, examples: Path, encoding: Encoding, precision: Precision, compute: Compute
) -> ModelGame:
    return GameMaker(checkpoint, encoding.task, precision, compute)(Examples.load(examples), encoding)
