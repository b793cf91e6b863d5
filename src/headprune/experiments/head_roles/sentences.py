"""Runs an encoder on sentences whose tokens are mapped to words, for the role detectors."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel

from headprune.artifacts.examples import Example
from headprune.artifacts.records import Tree
from headprune.config.blocks import Encoding
from headprune.experiments.head_roles.roles import RoleDetector, Sentence
from headprune.models.anatomy import layout_of, usable_positions
from headprune.models.attention import attention_weights
from headprune.models.batching import length_sorted_batches
from headprune.progress import progress
from headprune.tasks import TASKS
from headprune.tasks.prompts import special_frame
from headprune.tasks.tagging import word_gap

# All heads' weights are held at once, and grow with the square of the length.
_BATCH_TOKENS, _LONGEST = 512, 256


def unparsed(examples: list[Example], encoding: Encoding) -> list[Tree]:
    """The examples' distinct sentences, as trees without arcs."""
    if TASKS[encoding.task].per_token:
        sentences = [example.texts for example in examples]
    else:
        sentences = [tuple(text.split()) for example in examples for text in example.texts]
    return [Tree(words=list(words), governors=[], relations=[]) for words in dict.fromkeys(sentences)]


def model_roles(model: PreTrainedModel, tokenizer: Any, trees: list[Tree], encoding: Encoding) -> pd.DataFrame:
    """A row for each head of the first stack, with its roles and the figures behind them."""
    sentences = [each for each in encode_trees(model, tokenizer, trees, encoding) if max(each.words) >= 0]
    layout = layout_of(model)
    heads = layout.addresses()[: layout.stacks[0][1] * layout.heads]
    detector = RoleDetector(len(heads), sentences)
    lengths = np.array([len(sentence.tokens) for sentence in sentences])
    with progress("reading attention", len(sentences), "sentence") as bar:
        for rows in length_sorted_batches(lengths, _BATCH_TOKENS, padded=True):
            tokens = [torch.tensor(sentences[row].tokens, device=model.device) for row in rows]
            inputs = {
                "input_ids": pad_sequence(tokens, True, tokenizer.pad_token_id or 0),
                "attention_mask": pad_sequence([torch.ones_like(each) for each in tokens], True),
            }
            for row, weights in zip(rows, attention_weights(model, inputs)[0].cpu().numpy(), strict=True):
                detector.add(sentences[row], weights[:, : lengths[row], : lengths[row]])
            bar.update(len(rows))
    return pd.concat([heads, detector.table()], axis=1)


def encode_trees(model: PreTrainedModel, tokenizer: Any, trees: list[Tree], encoding: Encoding) -> list[Sentence]:
    """Word by word, since Marian's tokenizer cannot say which word a token came from."""

    def tokens_of(texts: list[str]) -> list[list[int]]:
        return tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]

    prompt = TASKS[encoding.task].prepare(encoding, model.config, tokenizer).prompt or ""
    (start, end), gap = special_frame(tokenizer), word_gap(tokenizer)
    before, after = tokens_of([text.strip() for text in prompt.partition("{text}")[::2]])
    start, end = start + before, after + end
    room = min(_LONGEST, usable_positions(model)) - len(start) - len(end)
    sentences = []
    for tree in trees:
        by_word = tokens_of([gap + word for word in tree.words])
        kept = [(token, word) for word, tokens in enumerate(by_word) for token in tokens][:room]
        words = [-1] * len(start) + [word for _, word in kept] + [-1] * len(end)
        sentences.append(Sentence(tree, start + [token for token, _ in kept] + end, words))
    return sentences
