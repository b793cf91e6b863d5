"""A game given by a table, small enough to solve by enumeration."""

from itertools import combinations

import numpy as np

from headprune.artifacts.heads import Layout


class TableGame:
    """Each example is of one of many kinds; a kind has its own count of right words for every coalition."""

    resolution = 1.0

    def __init__(self, table, words, kinds):
        self.table, self.kinds = table, kinds
        self.size = int(np.log2(table.shape[1]))
        self.denominators = words[kinds].astype(float)
        self.groups = np.arange(len(kinds))
        self.flops = 0

    def batches(self, rows):
        return np.array_split(np.arange(len(rows)), max(1, len(rows) // 256))

    def play(self, rows, gates):
        self.flops += gates.shape[0] * gates.shape[1]
        return self.table[self.kinds[rows], gates @ (1 << np.arange(self.size))].astype(float)


def population(effects, kinds=400, seed=0):
    """(table, words). Heads have `effects`, which vary by kind, and they interact in pairs."""
    random, size = np.random.default_rng(seed), len(effects)
    members = (np.arange(2**size)[:, None] >> np.arange(size)) & 1
    pairs = random.normal(0, 0.08, (size, size)) * np.outer(np.abs(effects) > 0.05, np.abs(effects) > 0.05)
    own = effects + random.normal(0, 0.4, (kinds, size))
    logits = own @ members.T + np.einsum("ci,ij,cj->c", members, pairs, members)
    words = random.integers(5, 30, kinds)
    return np.round(words[:, None] / (1 + np.exp(-logits))), words


def exact_values(table, words, fewest):
    """The definition, term by term: the mean over sizes of the mean marginal."""
    size = int(np.log2(table.shape[1]))
    value = table.sum(0) / words.sum()
    found = np.zeros(size)
    for head in range(size):
        others = [1 << other for other in range(size) if other != head]
        by_size = [
            np.mean([value[sum(chosen) + (1 << head)] - value[sum(chosen)] for chosen in combinations(others, count)])
            for count in range(fewest, size)
        ]
        found[head] = np.mean(by_size)
    return found


class MarginGame(TableGame):
    """One answer per example. Its margin bends along each gate, so slopes foresee flips only roughly."""

    def __init__(self, effects, kinds, bend=0.3, population=2000):
        random, size = np.random.default_rng(0), len(effects)
        self._start = random.normal(0.5, 1.5, population)
        self._linear = effects + random.normal(0, 1, (population, size)) * (np.abs(effects) + 0.03)
        self._square = bend * self._linear * random.standard_t(3, (population, size))
        members = (np.arange(2**size)[:, None] >> np.arange(size)) & 1
        table = self._start[:, None] + (self._linear + self._square) @ (members - 1).T > 0
        super().__init__(table.astype(float), np.ones(population), kinds)
        self.layout, self.flips = Layout((("encoder", size // 2),), 2), 0

    def flipped_margins(self, rows, gates, choose):
        kinds, whole = self.kinds[rows], (self._linear + self._square)[self.kinds[rows]]
        margins = self._start[kinds] + (whole * (gates - 1.0)).sum(1)
        chosen = choose(np.arange(len(rows)), margins, self._linear[kinds] + 2 * self._square[kinds] * gates)
        self.flips += chosen.sum()
        self.flops += len(rows) + chosen.sum()
        return np.where(chosen, margins[:, None] + np.where(gates, -whole, whole), np.nan)
