"""The model that users take away, and its folder."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import safetensors.torch
import torch
import transformers
import xxhash
from safetensors import SafetensorError
from torch import nn
from transformers import AutoConfig, PreTrainedModel, PreTrainedTokenizerBase

from headprune.artifacts.examples import Example, with_blank_labels
from headprune.artifacts.files import StrPath, atomic, check_version, write_json, write_text
from headprune.artifacts.masks import Mask
from headprune.artifacts.served_folder import MODEL_FILE, check_replaceable
from headprune.compact.blocks import blocks_of, layer_shapes
from headprune.compact.card import write_card
from headprune.compact.onnx import Served, quantise, write_onnx
from headprune.compact.tokenizer import needed_tokens, save_tokenizer, served_tokenizer
from headprune.config.blocks import Encoding
from headprune.data.spans import word_offsets
from headprune.errors import InputError
from headprune.models.anatomy import longest_input
from headprune.models.batching import token_budget
from headprune.models.checkpoints import load_tokenizer, output_names
from headprune.models.corpus import Corpus
from headprune.models.families import family_of
from headprune.models.masking import fold_mask
from headprune.tasks import TASKS
from headprune.tasks.metrics import NO_ANSWER, are_entity_tags, entities, tags_of

FORMAT_VERSION = 1
_WEIGHTS_FILE = "model.safetensors"


class Span(NamedTuple):
    """An entity or a tagged word, which is `text[start:end]` of the text that was given."""

    text: str
    label: str
    start: int
    end: int


@dataclass(eq=False)
class CompactModel:
    """A classifier of a stock Transformers class whose layers are narrower, and its tokenizer.

    `pipeline` and `Trainer` take `model` and `tokenizer` as they are.
    """

    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    _files: dict[tuple[str, str], bytes] = field(default_factory=dict, init=False, repr=False)
    _folder: Path | None = field(default=None, repr=False)

    @property
    def about(self) -> dict[str, Any]:
        """Each layer's shape, the served file's `precision`, and the model card's facts, as in the config."""
        return self.model.config.headprune

    @property
    def pruned(self) -> int:
        """The number of heads that were removed."""
        return sum(self.model.config.num_attention_heads - shape["heads"] for shape in self.about["layers"])

    @property
    def per_token(self) -> bool:
        """Whether the model tags words."""
        return TASKS[self.about["task"]].per_token

    @property
    def _reading(self) -> dict[str, Any]:
        return {key: self.about[key] for key in ("task", "label_piece") if key in self.about}

    def predict(self, texts: Sequence[str | Sequence[str]]) -> list[Any]:
        """An answer for each of the `texts`.

        A classifier takes texts or pairs, and gives a label for each. A tagger gives a text's `Span`s, which are its
        entities or else its words; for a list of words, it gives their tags. It reads a long text window by window.
        """
        if isinstance(texts, str):
            raise InputError("predict takes a list of texts. Write predict([text]).")
        names = output_names(self.model)
        if not self.per_token:
            examples = [Example((text,) if isinstance(text, str) else tuple(text), ()) for text in texts]
            return [names[ids[0]] for ids in self.answers(self.encode(examples))] if examples else []
        return [
            self._spans(text, names) if isinstance(text, str) else tags_of(self._tags(text), names) for text in texts
        ]

    def save(self, folder: StrPath, *, with_weights: bool = True) -> None:
        """Writes the served files, the model card and, `with_weights`, what `load` needs.

        The folder must be new, empty or an earlier compact model's. Other files in it stay.
        """
        folder = Path(folder).resolve()
        check_replaceable(folder)
        with atomic(folder, merge=True) as scratch:
            (scratch / "onnx").mkdir(parents=True)
            if with_weights:
                (scratch / MODEL_FILE).write_bytes(self.served_file())
            else:
                write_onnx(self.model, self.tokenizer.model_input_names, scratch / MODEL_FILE)
            # Where Transformers.js looks.
            (scratch / "onnx" / MODEL_FILE).symlink_to(f"../{MODEL_FILE}")
            save_tokenizer(self.tokenizer, scratch)
            labels = {"id2label": self.model.config.id2label, **self._reading}
            write_json(scratch / "labels.json", labels, FORMAT_VERSION)
            if with_weights:
                weights = {name: each.contiguous() for name, each in self.model.state_dict().items()}
                (scratch / _WEIGHTS_FILE).write_bytes(safetensors.torch.save(weights, {"format": "pt"}))
            self.describe(scratch)
        if not with_weights:
            # Those of the model that was replaced would load as this one's.
            (folder / _WEIGHTS_FILE).unlink(missing_ok=True)

    @classmethod
    def load(cls, folder: StrPath, *, with_weights: bool = True) -> Self:
        """The model in a folder from `save`, from a study, or from a `Trainer`'s checkpoint.

        One that is loaded without weights answers from the folder's served file, and cannot be trained or saved.
        """
        folder = Path(folder)
        needed = _WEIGHTS_FILE if with_weights else MODEL_FILE
        if not (folder / "config.json").is_file() or not (folder / needed).is_file():
            raise InputError(
                f"{folder} lacks config.json or {needed}. Check the path. A folder with only model.onnx is for "
                "ONNX Runtime; fit the model again to get trainable weights."
            )
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        check_version(folder / "config.json", getattr(config, "headprune", None), FORMAT_VERSION)
        with torch.device("cpu" if with_weights else "meta"), torch.random.fork_rng():
            model = getattr(transformers, TASKS[config.headprune["task"]].auto_class).from_config(config)
        if not with_weights:
            return cls(model, load_tokenizer(folder), folder)
        counts = [shape[units] for shape in config.headprune["layers"] for units in ("heads", "neurons")]
        for block, count in zip(blocks_of(model), counts, strict=True):
            block.keep(torch.arange(count))
        try:
            model.load_state_dict(safetensors.torch.load_file(folder / _WEIGHTS_FILE))
        except (SafetensorError, RuntimeError) as error:
            raise InputError(f"{folder / _WEIGHTS_FILE} is damaged or another model's. Copy it again.") from error
        return cls(model.eval(), load_tokenizer(folder))

    @classmethod
    def of(
        cls,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        encoding: Encoding,
        shapes: list[dict[str, int]],
        texts: Sequence[str] | None = None,
    ) -> Self:
        """Takes a narrowed `model` over. With `texts`, the vocabulary is cut to what their scripts need."""
        config, per_token = model.config, TASKS[encoding.task].per_token
        inputs = ["input_ids", "attention_mask"]
        if "token_type_ids" in tokenizer.model_input_names and getattr(config, "type_vocab_size", 0) > 1:
            inputs.append("token_type_ids")
        kept = None
        if texts is not None:
            # RoBERTa counts positions from the padding id, which must therefore stay where it is.
            fixed = config.pad_token_id + 1 if family_of(config.model_type).positions_follow_padding else 0
            kept = needed_tokens(tokenizer, texts, fixed)
            _cut_embeddings(model, kept)
        config.architectures = [type(model).__name__]
        config.headprune = {"format_version": FORMAT_VERSION, "task": encoding.task, "layers": shapes}
        config.headprune |= {"precision": "fp32", "source": config.name_or_path}
        config.headprune |= {"label_piece": encoding.label_piece} if per_token else {}
        # Otherwise `save_pretrained` would rename the weights as the original checkpoint named them.
        model._weight_conversions = []
        longest = longest_input(model, encoding.max_length)
        return cls(model, served_tokenizer(tokenizer, longest, per_token, inputs, kept))

    @classmethod
    def of_mask(cls, model: PreTrainedModel, tokenizer: Any, encoding: Encoding, mask: Mask) -> Self:
        """Takes `model` over, and gives exactly its logits under the mask, without the units that the mask closes."""
        fold_mask(model, mask)
        blocks = blocks_of(model)
        for place, block in enumerate(blocks):
            gates = mask.gates if block.are_heads else mask.neurons
            # A block without units still normalises under a mask, so it keeps one of its closed ones.
            kept = np.arange(len(block)) if gates is None else np.flatnonzero(gates[place // 2])
            block.keep(torch.tensor(kept.tolist() or [0]))
        encoding = encoding.model_copy(update={"label_piece": mask.label_piece or encoding.label_piece})
        return cls.of(model, tokenizer, encoding, layer_shapes(blocks))

    def encode(self, examples: list[Example]) -> Corpus:
        """The examples as this model reads them. Raw texts get blank labels."""
        if examples and not examples[0].labels:
            examples = with_blank_labels(examples, self.model.config.id2label[0], self.per_token)
        encoding = Encoding(max_length=self.tokenizer.model_max_length, **self._reading)
        return Corpus(self.model, self.tokenizer, examples, encoding)

    def answers(self, corpus: Corpus) -> list[np.ndarray]:
        """The label ids for each example of a corpus from `encode`."""
        if self._folder:
            return self._served.answers(corpus)
        was_training = self.model.training
        try:
            return corpus.answers(partial(corpus.logits_at, self.model.eval()), token_budget(self.model))
        finally:
            self.model.train(was_training)

    def served_file(self) -> bytes:
        """The content of model.onnx. It is exported again only once the weights have changed."""
        weights, precision = self._fingerprint(), self.about["precision"]
        self._files = {key: content for key, content in self._files.items() if key[0] == weights}
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, MODEL_FILE)
            if (weights, "fp32") not in self._files:
                write_onnx(self.model, self.tokenizer.model_input_names, file)
                self._files[weights, "fp32"] = file.read_bytes()
            if (weights, precision) not in self._files:
                file.write_bytes(self._files[weights, "fp32"])
                quantise(file, file, pack_embeddings=True)
                self._files[weights, precision] = file.read_bytes()
        return self._files[weights, precision]

    def note(self, **measured: Any) -> None:
        """Keeps what was measured for the model card, for as long as the weights and the precision stay as they are."""
        state = [self._fingerprint(), self.about["precision"]]
        earlier = self.about.get("measured", {})
        self.about["measured"] = (earlier if earlier.get("of") == state else {}) | measured | {"of": state}

    def describe(self, folder: Path) -> None:
        """Writes config.json and the model card beside the served file."""
        self.note()
        config = self.model.config.to_dict() | {"headprune": self.about}
        config.pop("_name_or_path", None)
        write_text(folder / "config.json", json.dumps(config, indent=2, sort_keys=True) + "\n")
        write_card(folder, self.about, self.tokenizer, output_names(self.model))

    @cached_property
    def _served(self) -> Served:
        assert self._folder
        return Served(self._folder)

    def _fingerprint(self) -> str:
        digest = xxhash.xxh3_64()
        for weight in self.model.parameters():
            digest.update(b"" if weight.is_meta else weight.detach().float().cpu().contiguous().numpy().data)
        return digest.hexdigest()

    def _tags(self, words: Sequence[str]) -> np.ndarray:
        """Each word's label id. Words that do not fit are read in further windows."""
        tags = np.full(len(words), NO_ANSWER)
        start, stop = 0, len(words)
        while start < stop:
            corpus = self.encode([Example(tuple(words[start:stop]), (self.model.config.id2label[0],) * (stop - start))])
            (tags[start:stop],) = self.answers(corpus)
            if not (read := corpus.items[0].words):
                break
            if self.tokenizer.truncation_side == "left":
                stop = start + read[0]
            else:
                start += read[-1] + 1
        return tags

    def _spans(self, text: str, names: list[str]) -> list[Span]:
        offsets = word_offsets(text)
        ids = self._tags([text[start:end] for start, end in offsets])
        if are_entity_tags(names):
            found = sorted(entities(tags_of(ids, names)))
        else:
            found = [(word, word, names[index]) for word, index in enumerate(ids) if index != NO_ANSWER]
        places = [(offsets[first][0], offsets[last][1], label) for first, last, label in found]
        return [Span(text[start:end], label, start, end) for start, end, label in places]


def _cut_embeddings(model: PreTrainedModel, kept: list[int]) -> None:
    config = model.config
    new_id = {old: new for new, old in enumerate(kept)}
    for key, old in config.to_dict().items():
        if key.endswith("_token_id") and isinstance(old, int):
            setattr(config, key, new_id.get(old, 0))
    config.vocab_size = len(kept)
    table = model.get_input_embeddings().weight.data[kept]
    model.set_input_embeddings(nn.Embedding.from_pretrained(table, padding_idx=config.pad_token_id))
