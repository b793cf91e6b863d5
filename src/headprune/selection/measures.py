"""What a search judges masks by: the metric, or its smooth stand-in, on some of the dev examples."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from headprune.artifacts.masks import gates_closing
from headprune.games.gaps import gaps
from headprune.games.model_game import ModelGame
from headprune.metrics.table import METRICS

# A mask, as the heads that it closes.
Closed = tuple[int, ...]


class Measure:
    """No mask is run twice on an example."""

    def __init__(
        self,
        groups: np.ndarray,
        tally: Callable[[list[Closed], np.ndarray], np.ndarray],
        score: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        """`tally` gives counts [masks, rows, counts], and `score` makes their sums a figure. Higher is better."""
        self.groups, self._tally, self._score = groups, tally, score
        self._known: dict[Closed, dict[int, np.ndarray]] = defaultdict(dict)

    def compare(self, masks: Sequence[Closed], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The masks' scores [masks], and the standard errors of their differences [masks, masks], by the jackknife."""
        for lacking, their_rows in gaps(dict.fromkeys(masks, rows), self._known):
            for mask, counts in zip(lacking, self._tally(lacking, their_rows), strict=True):
                self._known[mask].update(zip(their_rows.tolist(), counts, strict=True))
        tallies = np.array([[self._known[mask][row] for mask in masks] for row in rows.tolist()])
        by_group = pd.DataFrame(tallies.reshape(len(rows), -1)).groupby(self.groups[rows]).sum().to_numpy()
        sums = tallies.sum(0)  # [masks, counts]
        left_out = self._score(sums - by_group.reshape(-1, *sums.shape))  # [groups, masks]
        spread = (left_out[:, :, None] - left_out[:, None]).std(0)
        return self._score(sums), spread * np.sqrt(len(by_group) - 1)


def metric_measure(game: ModelGame, name: str) -> Measure:
    """The study's metric, with its sign turned where lower is better."""
    metric = METRICS[name]

    def tally(masks: list[Closed], rows: np.ndarray) -> np.ndarray:
        gold = game.gold
        answers = game.predict(_gates(game, masks), rows)
        return np.array([metric.tallies(said, [gold[row] for row in rows], game.corpus.labels) for said in answers])

    return Measure(game.groups, tally, lambda sums: metric.sign * metric.score(sums))


def smooth_measure(game: ModelGame) -> Measure:
    """It sees answers move towards the right label before they change, and so needs far fewer examples."""

    def tally(masks: list[Closed], rows: np.ndarray) -> np.ndarray:
        return np.stack(np.broadcast_arrays(game.smooth(_gates(game, masks), rows), game.denominators[rows]), axis=-1)

    return Measure(game.groups, tally, lambda sums: sums[..., 0] / np.maximum(sums[..., 1], 1e-12))


def _gates(game: ModelGame, masks: list[Closed]) -> np.ndarray:
    return np.stack([gates_closing(mask, game.layout) for mask in masks])
