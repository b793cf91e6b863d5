"""A row per metric, and the tallies of labels and likelihoods."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from headprune.errors import InputError
from headprune.tasks import text_metrics as text

# The label id of a word that never reached the model. It counts as wrong.
NO_ANSWER = -1
ENTITY_TAG = re.compile(r"(?:([BIESLUMW])(?:[-_](.+))?|O)", re.IGNORECASE)


@dataclass(frozen=True)
class Metric:
    title: str
    tally: Callable[[np.ndarray, np.ndarray, list[str]], np.ndarray]
    """(one example's prediction, its gold, the labels of `Outcomes`) → counts."""
    score: Callable[[np.ndarray], np.ndarray]
    """Summed counts, on the last axis → the metric: a fraction, unless `scale` is 1."""
    scale: int = 100
    """What the metric is multiplied by for people to read."""
    sign: int = 1
    """-1 if lower is better."""

    @property
    def unit(self) -> str:
        """What follows a difference."""
        return " points" if self.scale > 1 else ""

    def tallies(self, predicted: Sequence[np.ndarray], gold: Sequence[np.ndarray], labels: list[str]) -> np.ndarray:
        """[examples, counts]."""
        return np.array([self.tally(*pair, labels) for pair in zip(predicted, gold, strict=True)], dtype=float)

    def of(self, predicted: Sequence[np.ndarray], gold: Sequence[np.ndarray], labels: list[str]) -> float:
        """The metric over all the examples."""
        return float(self.score(self.tallies(predicted, gold, labels).sum(0)))


def _ratio(counts: np.ndarray) -> np.ndarray:
    return counts[..., 0] / np.maximum(counts[..., 1], 1)


def _accuracy_tally(predicted: np.ndarray, gold: np.ndarray, _: list[str]) -> np.ndarray:
    return np.array([np.count_nonzero(predicted == gold), len(gold)])


def _class_tally(predicted: np.ndarray, gold: np.ndarray, labels: list[str]) -> np.ndarray:
    kinds = gold[predicted == gold], predicted[predicted != NO_ANSWER], gold
    hits, said, true = (np.bincount(ids, minlength=len(labels)) for ids in kinds)
    return np.stack([2 * hits, said + true], axis=1).ravel()


def _mean_over_classes(counts: np.ndarray) -> np.ndarray:
    """Over the classes that are either predicted or true, as in scikit-learn."""
    by_class = counts.reshape(*counts.shape[:-1], -1, 2)
    return _ratio(by_class).sum(-1) / np.maximum(np.count_nonzero(by_class[..., 1], axis=-1), 1)


def _entity_tally(predicted: np.ndarray, gold: np.ndarray, labels: list[str]) -> np.ndarray:
    said, true = (entities(tags_of(ids, labels)) for ids in (predicted, gold))
    return np.array([2 * len(said & true), len(said) + len(true)])


def tags_of(ids: np.ndarray, labels: list[str]) -> list[str]:
    """The entity tags behind label ids. A word without an answer is in no entity."""
    return ["O" if index == NO_ANSWER else labels[index] for index in ids]


def entities(tags: list[str]) -> set[tuple[int, int, str]]:
    """(first word, last word, type), read leniently as conlleval does: a stray I- starts an entity."""
    spans: list[tuple[int, int, str]] = []
    open_type = None
    for position, tag in enumerate(tags):
        prefix, kind = tag[0].upper(), tag[2:]
        if prefix in "IMEL" and kind == open_type:
            spans[-1] = (spans[-1][0], position, kind)
        elif prefix != "O":
            spans.append((position, position, kind))
        open_type = kind if prefix in "BIM" else None
    return set(spans)


def are_entity_tags(labels: list[str]) -> bool:
    """Whether these are a named-entity tagger's labels, such as O and B-PER."""
    return "O" in labels and all(map(ENTITY_TAG.fullmatch, labels))


def check_labels(metric: str, labels: list[str]) -> None:
    """Refuses labels that the metric cannot read."""
    for label in labels:
        if metric == "entity_f1" and not ENTITY_TAG.fullmatch(label):
            raise InputError(
                f"metric entity_f1 needs tags such as B-PER and O, not '{label}'. Use accuracy or macro_f1."
            )


def _likelihood_tally(log_probabilities: np.ndarray, *_: object) -> np.ndarray:
    return np.array([log_probabilities.sum(dtype=float), len(log_probabilities)])


def _perplexity(counts: np.ndarray) -> np.ndarray:
    return np.exp(-_ratio(counts))


METRICS: dict[str, Metric] = {
    "accuracy": Metric("accuracy", _accuracy_tally, _ratio),
    "macro_f1": Metric("macro-F1", _class_tally, _mean_over_classes),
    "entity_f1": Metric("entity F1", _entity_tally, _ratio),
    "perplexity": Metric("perplexity", _likelihood_tally, _perplexity, scale=1, sign=-1),
    "answer_match": Metric("answer match", text.answer_tally, _ratio),
    "on_target": Metric("share in the wanted language", text.language_tally, _ratio),
    "bleu": Metric("BLEU", text.bleu_tally, text.bleu),
    "chrf": Metric("chrF", text.chrf_tally, text.chrf),
}
