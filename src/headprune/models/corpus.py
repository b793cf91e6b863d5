"""Examples encoded for one model, and padded batches of them for its stock forward pass."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from headprune.artifacts.examples import Example
from headprune.config.blocks import Encoding
from headprune.errors import InputError, suggestion
from headprune.models.anatomy import longest_input, text_config
from headprune.models.batching import length_sorted_batches
from headprune.models.checkpoints import output_names
from headprune.models.families import family_of
from headprune.models.hooks import Hooks
from headprune.progress import progress
from headprune.tasks import TASKS
from headprune.tasks.metrics import NO_ANSWER
from headprune.tasks.task import Encoded


class Corpus:
    """`gold` holds, for each example, the label id or token that is due at each of its positions."""

    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, examples: list[Example], encoding: Encoding
    ) -> None:
        self.task, self.tokenizer, self.encoding = TASKS[encoding.task], tokenizer, encoding
        self.examples, self.generates = examples, self.task.generates
        self.labels = [encoding.language] if self.generates else output_names(model)
        has_two_stacks, config = self.task.kind == "encoder-decoder", text_config(model)
        self._to_decoder_inputs = partial(decoder_inputs, model) if has_two_stacks else None
        encoding = self.task.prepare(encoding, model.config, tokenizer)
        if not self.generates:
            _check_labels(examples, self.labels)
        self.max_length = longest_input(model, encoding.max_length)
        self.items: list[Encoded] = self.task.encode(examples, tokenizer, self.max_length, encoding)
        _check_tokens(examples, self.items, config.vocab_size)
        self.pad_id = getattr(config, "pad_token_id", None) or 0
        self._reads_last_token = not self.generates and family_of(model.config.model_type).kind == "decoder"
        if self._reads_last_token:
            self._read_at_last_token(config)
        self.gold = [np.array(self._due(item), dtype=np.int64) for item in self.items]
        # What an example costs in a batch.
        self.lengths = np.array([len(item.tokens) for item in self.items])
        if has_two_stacks:
            self.lengths += [len(item.targets) for item in self.items]
        self.groups = group_ids(examples)
        self.label_weights = _label_weights(self.gold, len(self.labels), encoding.balanced)
        self.has_segments = getattr(config, "type_vocab_size", 0) > 1

    def _due(self, item: Encoded) -> list[int]:
        if not self.generates:
            return [self.labels.index(label) for label in item.labels]
        return [item.targets[position] for position in item.positions] if self._to_decoder_inputs else item.targets

    def _read_at_last_token(self, config: Any) -> None:
        """A decoder labels a text at its last token that is not padding. Without a padding id, one is borrowed."""
        if config.pad_token_id is None:
            used = {token for item in self.items for token in item.tokens}
            self.pad_id = next(token for token in range(config.vocab_size) if token not in used)
        for row, item in enumerate(self.items):
            last = max((place for place, token in enumerate(item.tokens) if token != self.pad_id), default=0)
            self.items[row] = replace(item, positions=[last])

    def of_items(self, items: list[Encoded]) -> "Corpus":
        """A corpus for the same classifier, of examples that are already encoded. Each is a group of its own."""
        other = copy.copy(self)
        other.items = items
        other.gold = [np.array(self._due(item), dtype=np.int64) for item in items]
        other.lengths = np.array([len(item.tokens) for item in items])
        other.groups = np.arange(len(items))
        return other

    def __len__(self) -> int:
        return len(self.items)

    @property
    def labels_per_example(self) -> float:
        return sum(map(len, self.gold)) / len(self)

    def as_state_key(self) -> list[dict[str, Any]]:
        """What stored sampling and training state knows of these examples."""
        return [item.as_state_key() for item in self.items]

    def positions(self, rows: Sequence[int] | np.ndarray, device: torch.device) -> "Positions":
        """Where the answers are read in a batch of these examples."""
        owners = np.repeat(np.arange(len(rows)), [len(self.gold[row]) for row in rows])
        tokens = np.array([position for row in rows for position in self.items[row].positions], dtype=np.int64)
        gold = np.concatenate([self.gold[row] for row in rows])
        return Positions(*(torch.from_numpy(array).to(device) for array in (owners, tokens, gold)))

    @property
    def whole_gold(self) -> list[np.ndarray]:
        """Like `gold`, but with the tags of words that have no token or lie past the length limit."""
        if not self.task.per_token:
            return self.gold
        return [np.array([self.labels.index(tag) for tag in example.labels]) for example in self.examples]

    def whole_answer(self, row: int, answer: np.ndarray) -> np.ndarray:
        """An example's answer at its positions, laid out as `whole_gold`. The lost words get `NO_ANSWER`."""
        if not self.task.per_token or len(answer) == len(self.examples[row].labels):
            return answer
        whole = np.full(len(self.examples[row].labels), NO_ANSWER, np.int32)
        whole[self.items[row].words] = answer
        return whole

    def padded(self, rows: Sequence[int] | np.ndarray, device: torch.device) -> dict[str, torch.Tensor]:
        """The stock forward pass's inputs, each [examples, tokens]."""
        shape = (len(rows), max(len(self.items[row].tokens) for row in rows))
        tokens, segments, attended = np.full(shape, self.pad_id), np.zeros(shape, int), np.zeros(shape, int)
        for place, row in enumerate(rows):
            item, length = self.items[row], len(self.items[row].tokens)
            tokens[place, :length], segments[place, :length], attended[place, :length] = item.tokens, item.segments, 1
        arrays = {"input_ids": tokens, "attention_mask": attended}
        if self.has_segments:
            arrays["token_type_ids"] = segments
        inputs = {name: torch.from_numpy(array) for name, array in arrays.items()}
        if self._to_decoder_inputs:
            targets = pad_sequence([torch.tensor(self.items[row].targets) for row in rows], True, self.pad_id)
            inputs["decoder_input_ids"] = self._to_decoder_inputs(targets)
        return {name: tensor.to(device) for name, tensor in inputs.items()}

    def at_positions(self, features: torch.Tensor, rows: np.ndarray, positions: "Positions") -> torch.Tensor:
        """From what the output layer read to [positions, features]. EuroBERT labels a text by its mean logits."""
        if features.ndim == 2 or self.task.per_token or self._reads_last_token:
            return positions.read(features)
        attended = self.padded(rows, features.device)["attention_mask"][:, :, None]
        return (features.float() * attended).sum(1) / attended.sum(1)

    def answers(
        self, logits_of: Callable[[np.ndarray, "Positions"], torch.Tensor], batch_tokens: int
    ) -> list[np.ndarray]:
        """Each example's label ids, laid out as `whole_gold`, from a function that gives a batch's logits."""
        found = {}
        with progress("running the model", len(self), "example") as bar, torch.no_grad():
            for rows in length_sorted_batches(self.lengths, batch_tokens, padded=True):
                labels = logits_of(rows, self.positions(rows, torch.device("cpu"))).argmax(-1).int().cpu()
                for row, said in zip(rows, labels.split([len(self.gold[row]) for row in rows]), strict=True):
                    found[row] = self.whole_answer(row, said.numpy())
                bar.update(len(rows))
        return [found[row] for row in range(len(self))]

    def logits_at(self, model: PreTrainedModel, rows: np.ndarray, positions: "Positions") -> torch.Tensor:
        """The stock forward pass, as [positions, labels]."""
        inputs = self.padded(rows, model.device)
        if self._reads_last_token:
            return positions.read(_padding_with(model, self.pad_id)(**inputs, use_cache=False).logits)
        if not self.generates:
            return positions.read(model(**inputs).logits)
        # A vocabulary is large, so only the positions reach the output layer.
        with Hooks() as hooks:
            hooks.before(model.get_output_embeddings(), lambda _, states: positions.pick(states[0]))
            return model(**inputs, use_cache=False).logits.float()


@dataclass(frozen=True)
class Positions:
    """The positions of a batch at which answers are read, in the order of its examples."""

    owners: torch.Tensor
    """Each one's example, by its place in the batch."""
    tokens: torch.Tensor
    """Each one's place in its example."""
    gold: torch.Tensor

    def pick(self, states: torch.Tensor) -> torch.Tensor:
        """From [examples, tokens, width] to [positions, width]."""
        return states[self.owners.to(states.device), self.tokens.to(states.device)]

    def read(self, logits: torch.Tensor) -> torch.Tensor:
        """From a stock model's logits to [positions, labels]."""
        return (self.pick(logits) if logits.ndim == 3 else logits).float()


def decoder_inputs(model: PreTrainedModel, targets: torch.Tensor) -> torch.Tensor:
    """What an encoder-decoder's decoder reads while these targets [examples, tokens] are due."""
    if hasattr(model, "prepare_decoder_input_ids_from_labels"):
        return model.prepare_decoder_input_ids_from_labels(targets)
    return functional.pad(targets[:, :-1], (1, 0), value=model.config.decoder_start_token_id)


def _padding_with(model: PreTrainedModel, pad_id: int) -> PreTrainedModel:
    """The same layers under a config with this padding id. Threads that serve the model keep its own."""
    if text_config(model).pad_token_id == pad_id:
        return model
    padding = copy.copy(model)
    # `device_map` binds a forward to the original.
    vars(padding).pop("forward", None)
    padding.config = copy.deepcopy(model.config)
    text_config(padding).pad_token_id = pad_id
    return padding


def _check_tokens(examples: list[Example], items: list[Encoded], embeddings: int) -> None:
    for example, item in zip(examples, items, strict=True):
        if (token := max([*item.tokens, *item.targets], default=0)) >= embeddings:
            raise InputError(
                f"{example.origin}: gives the token {token}, but the model has {embeddings} embeddings. Save the "
                "tokenizer that the model was trained with beside it."
            )


def group_ids(examples: list[Example]) -> np.ndarray:
    """A number from 0 for each example's group."""
    known: dict[tuple[str, ...], int] = {}
    return np.array([known.setdefault(example.group, len(known)) for example in examples])


def _check_labels(examples: list[Example], labels: list[str]) -> None:
    for example in examples:
        for label in set(example.labels).difference(labels):
            raise InputError(f"{example.origin}: the model has no label '{label}'. {suggestion(label, labels)}")


def _label_weights(gold: list[np.ndarray], count: int, balanced: bool) -> np.ndarray:
    """What a right answer is worth. Balanced weights give every label that occurs the same total."""
    if not balanced:
        return np.ones(count)
    frequency = np.bincount(np.concatenate(gold), minlength=count)
    return frequency.sum() / np.count_nonzero(frequency) / np.maximum(frequency, 1)
