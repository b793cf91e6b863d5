"""From head scores to a mask. Closing heads is not additive, so the search tries candidates together on dev data."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import compress

import numpy as np
import pandas as pd

from headprune.artifacts.masks import Mask, gates_closing
from headprune.artifacts.scores import HeadScores
from headprune.config.blocks import Selection
from headprune.engines.features import gaps
from headprune.engines.model_game import ModelGame
from headprune.scoring.lowest import harmful_heads, lowest, negative
from headprune.streams import Stream
from headprune.tasks.metrics import METRICS

# A mask, as the heads that it closes.
Closed = tuple[int, ...]
_FIRST_ROUND = 64
_COUNTS = (0, 1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192)
# A race drops a prefix that is this many standard errors behind the leader.
_SURELY = 3.0
# So many labels tell two masks' accuracies apart to about a third of a point.
_ENOUGH_LABELS = 5000
_FEWEST_EXAMPLES = 256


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


def best_prefix(
    candidates: list[int], measure: Measure, is_coarse: bool = False, most_examples: int | None = None
) -> tuple[Closed, dict[int, float]]:
    """The shortest prefix with the best score, and the finalists' scores by length.

    A coarse race tries only a few lengths, and drops the worse half of them each time that it doubles its examples.
    """
    counts = few_counts(len(candidates)) if is_coarse else range(len(candidates) + 1)
    racing = [tuple(candidates[:count]) for count in counts]
    for rows in _looks(measure.groups, most_examples):
        scores, errors = measure.compare(racing, rows)
        leader = int(np.argmax(scores))
        best = racing[leader]
        finalists = dict(zip(map(len, racing), scores.tolist(), strict=True))
        stays = scores[leader] - scores <= _SURELY * errors[leader]
        if is_coarse:
            worse_half = np.argsort(-scores, kind="stable")[max(2, (len(racing) + 1) // 2) :]
            # The winner must have beaten the open model, so that one leaves only when it is surely behind.
            stays[[place for place in worse_half if racing[place]]] = False
        racing = list(compress(racing, stays))
        if len(racing) == 1:
            break
    return best, finalists


def few_counts(most: int) -> list[int]:
    """Ever larger numbers of heads, from none to `most`."""
    counts = [count for count in _COUNTS if count < most]
    return [*counts, most]


def _looks(groups: np.ndarray, most: int | None) -> Iterator[np.ndarray]:
    """Ever more of the rows, group by group in a fixed random order, and in the end all of them, or `most`."""
    ranks = Stream.SELECTION_ORDER.random(0).permutation(groups.max() + 1)
    rows = np.argsort(ranks[groups], kind="stable")[:most]
    count = min(_FIRST_ROUND, math.ceil(most / 8)) if most else _FIRST_ROUND
    while count < len(rows):
        yield rows[:count]
        count *= 2
    yield rows


def _enough_examples(game: ModelGame) -> int:
    return max(_FEWEST_EXAMPLES, math.ceil(_ENOUGH_LABELS / game.corpus.labels_per_example))


def select(scores: HeadScores, selection: Selection, dev: Callable[[], ModelGame], metric: str) -> Mask:
    """`dev` gives the model on the dev examples. It is called only if there is something to try."""
    layout = scores.model.layout
    if selection.is_fixed:
        return lowest(scores, selection.size(layout.size))
    if selection.rule != "best_prefix":
        return negative(scores, selection.rule)
    # The search guards against a head that is negative by luck, so a smooth value needs no negative bound.
    candidates = harmful_heads(scores, "negative_value" if scores.is_smooth else "negative_upper")
    about: dict[str, object] = {"method": scores.method, "rule": selection.rule}
    closed: Closed = ()
    if candidates:
        game = dev()
        # With one label for each example, too few answers change to tell two masks apart.
        is_smooth = scores.is_smooth and game.corpus.task.has_one_margin
        measure = smooth_measure(game) if is_smooth else metric_measure(game, metric)
        # The other metrics depend on a few of the labels, such as the entities.
        most = _enough_examples(game) if scores.is_smooth and metric == "accuracy" else None
        closed, finalists = best_prefix(candidates, measure, scores.is_smooth, most)
        about["dev_scores"] = {str(count): METRICS[metric].sign * score for count, score in finalists.items()}
    return Mask(gates_closing(closed, layout), scores.model, about)
