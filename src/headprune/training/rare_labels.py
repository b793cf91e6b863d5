"""Made-up inputs to which the original model gives the labels that dev data says little about.

A fit keeps only what it sees. So tokens of dev examples are swapped until the model gives such a label, and every fit
learns these model-labelled inputs beside the real ones.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import PreTrainedModel

from headprune.models.batching import length_sorted_batches, token_budget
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
# A tagger's search starts from the best of many tokens, with a few words around it, and so needs fewer swaps.
_MOST_SWAPS_AFTER_SCAN = 4
_SCANNED_IDS = 2500
_CONTEXT_TOKENS = 4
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
    if not wanted.any():
        return []
    if corpus.task.per_token:
        items = _best_of_scan(model, corpus.of_items(_filled(model, corpus, real, random)), wanted, random)
    else:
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


def _filled(model: PreTrainedModel, corpus: Corpus, items: list[Encoded], random: np.random.Generator) -> list[Encoded]:
    """Tagged sentences in which every other word starts with a token from the vocabulary, and is read there."""
    vocabulary = min(len(corpus.tokenizer), len(model.get_input_embeddings().weight))
    # Frequent tokens have low ids, and small classes of words, such as conjunctions, are all among them.
    ids = np.geomspace(1, vocabulary - 1, _SCANNED_IDS).astype(int)
    ids = np.setdiff1d(ids, corpus.tokenizer.all_special_ids)
    # A small vocabulary goes round more than once, and so meets more contexts.
    left = random.permutation(np.resize(ids, max(len(ids), _SCANNED_IDS // 2))).tolist()
    usable = [item for item in items if item.positions]
    filled = []
    while left:
        item = usable[random.integers(len(usable))]
        positions = item.positions[random.integers(min(2, len(item.positions))) :: 2][: len(left)]
        tokens = list(item.tokens)
        for position in positions:
            tokens[position] = left.pop()
        filled.append(replace(item, tokens=tokens, positions=positions, labels=item.labels[: len(positions)]))
    return filled


@torch.no_grad()
def _best_of_scan(
    model: PreTrainedModel, corpus: Corpus, wanted: np.ndarray, random: np.random.Generator
) -> list[Encoded]:
    """For each label, the `wanted` number of positions that get it or come nearest, each cut out with its context."""
    batches = length_sorted_batches(corpus.lengths, token_budget(model), padded=True)
    logits = torch.cat([corpus.logits_at(model, rows, corpus.positions(rows, model.device)) for rows in batches])
    chances = logits.softmax(-1).float().cpu().numpy()  # [positions, labels]
    # The surest cases are much alike, so any that gets the label is as good as another.
    chances[np.arange(len(chances)), chances.argmax(1)] = 1 + random.random(len(chances))
    sentences = [corpus.items[row] for rows in batches for row in rows]
    places = [(item, position) for item in sentences for position in item.positions]
    best = []
    for label, count, of_label in zip(corpus.labels, wanted, chances.T, strict=True):
        for item, position in (places[place] for place in np.argsort(-of_label)[:count]):
            is_near = np.abs(np.arange(len(item.tokens)) - position) <= _CONTEXT_TOKENS
            is_kept = is_near | np.isin(item.tokens, corpus.tokenizer.all_special_ids)
            tokens = list(compress(item.tokens, is_kept))
            segments = list(compress(item.segments, is_kept))
            best.append(Encoded(tokens, segments, [int(is_kept[:position].sum())], [label]))
    return best


def _search(model: PreTrainedModel, corpus: Corpus, items: list[Encoded], random: np.random.Generator) -> list[Encoded]:
    """Keeps each swap that raises an input's label, and returns the inputs that end up with it."""
    check_differentiable(model)
    lengths = model.get_input_embeddings().weight.norm(dim=1).clamp(min=1e-6)
    odds, is_given, gradients = _measure(model, corpus.of_items(items))
    for _ in range(_MOST_SWAPS_AFTER_SCAN if corpus.task.per_token else _MOST_SWAPS):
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
