"""Made-up inputs to which the original model gives the labels that dev data says little about.

A fit keeps only what it sees. So tokens of dev examples are swapped, along the gradient, until the model gives such a
label, and every fit learns these model-labelled inputs beside the real ones.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import PreTrainedModel

from headprune.models.corpus import Corpus
from headprune.models.hooks import Hooks
from headprune.models.vetting import check_differentiable
from headprune.streams import Stream
from headprune.tasks.task import Encoded

# A label that dev lacks gets this many inputs, and fewer the nearer it comes to having enough examples.
MADE_PER_LABEL = 12
_ENOUGH_EXAMPLES = 8
_SEARCHED_TOGETHER = 64
_MOST_SWAPS = 10
# Each swap draws from this many of the most promising tokens, so that the examples differ.
_CANDIDATES = 12
_CONFIDENT_LOG_ODDS = 1.0
# Variations are tried this often for each label and in all, with tokens drawn from so many that suggest the label.
_VARIATIONS, _MOST_VARIATIONS, _SUGGESTIVE_TOKENS = 100, 800, 300


def made_up_examples(model: PreTrainedModel, corpus: Corpus, rows: np.ndarray, seed: int) -> list[Encoded]:
    """Inputs with one label each, for the labels that are rare among the examples `rows` of a classifier's corpus."""
    random = Stream.MADE_UP.random(seed)
    counts = np.bincount(np.concatenate([corpus.gold[row] for row in rows]), minlength=len(corpus.labels))
    # Where all labels have few examples, none is at a disadvantage.
    enough = min(_ENOUGH_EXAMPLES, np.median(counts[counts > 0]))
    wanted = (MADE_PER_LABEL * (1 - counts / enough)).clip(0).astype(int)
    real = [corpus.items[row] for row in rows]
    items = [_aimed_at(label, real, random) for label in np.repeat(corpus.labels, wanted).tolist()]
    starts = range(0, len(items), _SEARCHED_TOGETHER)
    return [item for at in starts for item in _search(model, corpus, items[at : at + _SEARCHED_TOGETHER], random)]


def with_made_up(model: PreTrainedModel, corpus: Corpus, rows: np.ndarray, seed: int) -> list[Encoded]:
    """What a fit of the weights learns from: the examples `rows`, and the made-up ones.

    A made-up input has one label and a tagged sentence many, so they are repeated, up to half of the real ones' number.
    """
    made = made_up_examples(model, corpus, rows, seed)
    copies = min(round(corpus.labels_per_example), len(rows) // (2 * len(made) or 1))
    return [corpus.items[row] for row in rows] + made * max(1, copies)


def with_variations(
    model: PreTrainedModel, corpus: Corpus, rows: np.ndarray, tokens: Sequence[int], seed: int
) -> list[Encoded]:
    """What a model that is pruned learns from. It forgets all that it does not see, so a few inputs are not enough.

    Examples are filled with those of the `tokens` that suggest a rare label, and stay if the model then gives it. The
    examples `rows` are repeated to make up half of the result.
    """
    real = [corpus.items[row] for row in rows]
    made = made_up_examples(model, corpus, rows, seed)
    random = Stream.MADE_UP.random(seed, 1)
    labels = sorted({item.labels[0] for item in made})
    special = corpus.tokenizer.all_special_ids
    usable = np.setdiff1d(tokens, special)
    table = functional.normalize(model.get_input_embeddings().weight[usable.tolist() if made else []])
    for label in labels:
        own = [item for item in made if item.labels == [label]]
        starts = own + [_aimed_at(label, real, random) for _ in own * 2]
        *_, gradients = _measure(model, corpus.of_items(starts))
        direction = sum(functional.normalize(each.sum(0), dim=0) for each in gradients)
        suggestive = usable[(table @ direction).topk(min(_SUGGESTIVE_TOKENS, len(usable) // 8)).indices.cpu().numpy()]
        tried = []
        for turn in range(min(_VARIATIONS, _MOST_VARIATIONS // len(labels))):
            item, share = (own[turn // 2 % len(own)], 0.3) if turn % 2 else (_aimed_at(label, real, random), 0.6)
            is_swapped = (random.random(len(item.tokens)) < share) & ~np.isin(item.tokens, special)
            swapped = np.where(is_swapped, random.choice(suggestive, len(is_swapped)), item.tokens)
            tried.append(replace(item, tokens=swapped.tolist()))
        part = corpus.of_items(tried)
        batch = np.arange(len(tried))
        with torch.no_grad():
            said = part.logits_at(model, batch, part.positions(batch, model.device)).argmax(-1).tolist()
        made += [item for item, index in zip(tried, said, strict=True) if corpus.labels[index] == label]
    return real * max(1, round(len(made) / len(real))) + made


def _aimed_at(label: str, items: list[Encoded], random: np.random.Generator) -> Encoded:
    """One of the shorter half of the examples, which need the fewest swaps, with `label` due at one position."""
    usable = sorted((item for item in items if item.positions), key=lambda item: len(item.tokens))
    item = usable[random.integers(len(usable) // 2 + 1)]
    return replace(item, positions=[int(random.choice(item.positions))], labels=[label])


def _search(model: PreTrainedModel, corpus: Corpus, items: list[Encoded], random: np.random.Generator) -> list[Encoded]:
    """Keeps each swap that raises an input's label, and returns the inputs that end up with it."""
    check_differentiable(model)
    lengths = model.get_input_embeddings().weight.norm(dim=1).clamp(min=1e-6)
    odds, is_given, gradients = _measure(model, corpus.of_items(items))
    for _ in range(_MOST_SWAPS):
        unsure = np.flatnonzero(odds < _CONFIDENT_LOG_ODDS)
        if not len(unsure):
            break
        part = corpus.of_items([items[row] for row in unsure])
        tried = _swapped(model, part, [gradients[row] for row in unsure], items, lengths, random)
        for row, item, *found in zip(unsure, tried, *_measure(model, corpus.of_items(tried)), strict=True):
            if found[0] > odds[row]:
                items[row] = item
                odds[row], is_given[row], gradients[row] = found
    return [item for item, is_kept in zip(items, is_given, strict=True) if is_kept]


def _measure(model: PreTrainedModel, corpus: Corpus) -> tuple[np.ndarray, np.ndarray, list[Tensor]]:
    """For each example: its label's log-odds, whether the model gives it, and their gradient [tokens, embedding]."""
    rows = np.arange(len(corpus))
    positions = corpus.positions(rows, model.device)
    embedded: list[Tensor] = []
    with Hooks() as hooks, torch.enable_grad():
        hooks.after(model.get_input_embeddings(), lambda _, __, output: embedded.append(output.requires_grad_()))
        logits = corpus.logits_at(model, rows, positions)
        others = logits.scatter(1, positions.gold[:, None], -torch.inf)
        odds = logits.gather(1, positions.gold[:, None])[:, 0] - others.logsumexp(1)
        (gradient,) = torch.autograd.grad(odds.sum(), embedded[0])
    by_example = [each[:length] for each, length in zip(gradient, corpus.lengths, strict=True)]
    return odds.detach().cpu().numpy(), (logits.argmax(-1) == positions.gold).cpu().numpy(), by_example


def _swapped(
    model: PreTrainedModel,
    corpus: Corpus,
    gradients: list[Tensor],
    others: list[Encoded],
    lengths: Tensor,
    random: np.random.Generator,
) -> list[Encoded]:
    """Each example with one token that matters replaced by one whose embedding points along the gradient.

    Tokens that `others` of the same label already have are passed over, or all would end up with the strongest one.
    """
    special = corpus.tokenizer.all_special_ids
    places = []
    for item, gradient in zip(corpus.items, gradients, strict=True):
        chances = gradient.norm(dim=1).double().cpu().numpy() * ~np.isin(item.tokens, special) + 1e-30
        places.append(random.choice(len(chances), p=chances / chances.sum()))
    directions = torch.stack([gradient[place] for gradient, place in zip(gradients, places, strict=True)])
    promise = directions @ model.get_input_embeddings().weight.T / lengths  # [examples, vocabulary]
    promise[:, special] = -torch.inf
    for row, item in enumerate(corpus.items):
        promise[row, [token for other in others if other.labels == item.labels for token in other.tokens]] = -torch.inf
    candidates = promise.topk(min(_CANDIDATES, len(lengths) // 8)).indices.tolist()
    swapped = []
    for item, place, best in zip(corpus.items, places, candidates, strict=True):
        tokens = list(item.tokens)
        tokens[place] = int(random.choice(best))
        swapped.append(replace(item, tokens=tokens))
    return swapped
