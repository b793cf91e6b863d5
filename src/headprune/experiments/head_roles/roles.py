"""Voita et al.'s head roles, from where each head's attention peaks."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from headprune.artifacts.masks import Mask
from headprune.artifacts.records import Tree
from headprune.artifacts.scores import HeadScores

ROLES = ("positional", "syntactic", "rare")
RELATIONS = ("nsubj", "obj", "amod", "advmod")
POSITIONAL_SHARE, SYNTACTIC_MARGIN, RARE_SHARE = 0.9, 0.1, 0.5
# Below these, chance alone would give heads a role.
_FEWEST_ARCS, _FEWEST_TOKENS_FOR_RARE = 20, 8


@dataclass(frozen=True)
class Sentence:
    tree: Tree
    """Without relations if the sentence is not parsed."""
    tokens: list[int]
    words: list[int]
    """For each token, its word; -1 for special tokens and a prompt's."""


class RoleDetector:
    def __init__(self, heads: int, sentences: list[Sentence]) -> None:
        """A token's rarity is judged by its frequency in `sentences`."""
        self._heads = heads
        self._frequency = Counter(token for sentence in sentences for token in sentence.tokens)
        self._by_offset: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(heads))
        self._on_rare, self._rare_chances = np.zeros(heads), 0
        self._on_partner: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(heads))
        self._arc_offsets: dict[str, Counter[int]] = defaultdict(Counter)

    def add(self, sentence: Sentence, weights: np.ndarray) -> None:
        """`weights` is [heads, from, to], over the sentence's tokens."""
        words = np.array(sentence.words)
        own = np.flatnonzero(words >= 0)
        offsets = weights[:, own].argmax(-1) - own
        for offset in np.unique(offsets).tolist():
            self._by_offset[offset] += (offsets == offset).sum(1)
        among_own = weights[:, own][:, :, own]
        if len(own) >= _FEWEST_TOKENS_FOR_RARE:
            tokens = np.array(sentence.tokens)[own]
            # Vocabularies list frequent tokens first, which settles ties.
            rarest = sorted(set(tokens.tolist()), key=lambda token: (self._frequency[token], -token))[:2]
            self._on_rare += np.isin(tokens[among_own.argmax(-1)], rarest).sum(1)
            self._rare_chances += len(own)
        if sentence.tree.relations:
            self._add_arcs(sentence.tree, words[own], among_own)

    def _add_arcs(self, tree: Tree, words: np.ndarray, weights: np.ndarray) -> None:
        member = np.eye(len(tree.words), dtype=weights.dtype)[words]
        looks_at = (member.T @ weights @ member).argmax(-1)
        present = member.any(0)
        for word, (governor, relation) in enumerate(zip(tree.governors, tree.relations, strict=True)):
            if relation in RELATIONS and governor >= 0 and present[word] and present[governor]:
                for direction, start, end in (("up", word, governor), ("down", governor, word)):
                    self._on_partner[f"{relation}_{direction}"] += looks_at[:, start] == end
                    self._arc_offsets[f"{relation}_{direction}"][end - start] += 1

    def table(self) -> pd.DataFrame:
        """A row per head. An arc `up` runs from the dependent to its governor."""
        counts = np.array(list(self._by_offset.values()))
        table = pd.DataFrame(
            {
                "offset": np.array(list(self._by_offset))[counts.argmax(0)],
                "offset_share": counts.max(0) / counts.sum(0),
                "rare_share": self._on_rare / self._rare_chances if self._rare_chances else np.nan,
            }
        )
        relations: list[list[str]] = [[] for _ in range(self._heads)]
        for arc, offsets in sorted(self._arc_offsets.items()):
            if offsets.total() >= _FEWEST_ARCS:
                table[arc] = self._on_partner[arc] / offsets.total()
                table[f"{arc}_baseline"] = max(offsets.values()) / offsets.total()
                for head in np.flatnonzero(table[arc] >= table[f"{arc}_baseline"] + SYNTACTIC_MARGIN):
                    relations[head].append(arc)
        has = [table["offset_share"] >= POSITIONAL_SHARE, list(map(bool, relations)), table["rare_share"] > RARE_SHARE]
        table.insert(0, "roles", [" ".join(np.array(ROLES)[row]) for row in np.array(has).T])
        table.insert(1, "relations", [" ".join(each) for each in relations])
        return table


def with_roles(language: str, scores: HeadScores, mask: Mask, roles: pd.DataFrame) -> pd.DataFrame:
    """A row for every head. Only the encoder's have roles."""
    heads = scores.table[["stack", "layer", "head", "value"]].assign(gate=mask.gates.ravel())
    heads.insert(0, "language", language)
    shown = ["stack", "layer", "head", "roles", "relations", "offset", "offset_share", "rare_share"]
    return heads.merge(roles[shown], how="left")
