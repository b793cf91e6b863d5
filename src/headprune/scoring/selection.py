"""From head scores to a mask. Closing heads is not additive, so the searches try candidates together on dev data."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from headprune.artifacts.masks import Mask, gates_closing
from headprune.artifacts.scores import HeadScores
from headprune.config.blocks import Selection
from headprune.data.subsets import hold_out
from headprune.engines.features import gaps
from headprune.engines.model_game import ModelGame
from headprune.errors import InputError
from headprune.scoring.lowest import lowest, ranked
from headprune.streams import Stream
from headprune.tasks.metrics import METRICS

# A mask, as the heads that it closes.
Closed = tuple[int, ...]
_FIRST_ROUND = 64
# The thresholds are in standard errors. A race drops a prefix this far behind the leader.
_SURELY = 3.0
# Forward selection wants a head this far ahead, and gives up on it at any round that finds it behind.
_LIKELY = 1.0
_PATIENCE = 4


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


def best_prefix(candidates: list[int], measure: Measure) -> tuple[Closed, list[float | None]]:
    """The shortest prefix with the best score, and each prefix's score: None for one that left the race early."""
    prefixes = [tuple(candidates[:count]) for count in range(len(candidates) + 1)]
    racing = prefixes
    for rows in _looks(measure.groups, np.arange(len(measure.groups))):
        scores, errors = measure.compare(racing, rows)
        leader = int(np.argmax(scores))
        finished = dict(zip(racing, scores.tolist(), strict=True))
        best, behind = racing[leader], scores[leader] - scores > _SURELY * errors[leader]
        racing = [prefix for prefix, is_out in zip(racing, behind, strict=True) if not is_out]
    return best, [finished.get(prefix) for prefix in prefixes]


def forward(candidates: list[int], measure: Measure) -> Closed:
    """Closes each candidate in turn if that helps beside the ones before it, then checks on a held-out fold."""
    searched, held_out = hold_out(measure.groups, seed=0)
    path: list[Closed] = [()]
    refused = 0
    for head in candidates:
        if _helps(measure, path[-1], (*path[-1], head), searched):
            path.append((*path[-1], head))
            refused = 0
        elif (refused := refused + 1) == _PATIENCE:
            break
    if len(path) == 1:
        return ()
    scores, errors = measure.compare(path, held_out)
    # One fold is too little to pick the best step by, but enough to undo steps that plainly did harm.
    is_beaten = np.triu(scores[:, None] - scores > _LIKELY * errors).any(0)
    return path[np.flatnonzero(~is_beaten)[-1]]


def _helps(measure: Measure, before: Closed, after: Closed, all_rows: np.ndarray) -> bool:
    for rows in _looks(measure.groups, all_rows):
        scores, errors = measure.compare([before, after], rows)
        gain, error = scores[1] - scores[0], errors[0, 1]
        if not -_LIKELY * error < gain <= _SURELY * error:
            break
    return bool(gain > _LIKELY * error)


def _looks(groups: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Ever more of the rows, group by group in a fixed random order, and in the end all of them."""
    ranks = Stream.SELECTION_ORDER.random(0).permutation(groups.max() + 1)
    rows, count = rows[np.argsort(ranks[groups[rows]], kind="stable")], _FIRST_ROUND
    while count < len(rows):
        yield rows[:count]
        count *= 2
    yield rows


def select(scores: HeadScores, selection: Selection, dev: Callable[[], ModelGame], metric: str) -> Mask:
    """`dev` gives the model on the dev examples. It is called only if there is something to try."""
    layout = scores.model.layout
    if selection.is_fixed:
        return lowest(scores, selection.size(layout.size))
    if "upper" not in scores.table:
        raise InputError(f"{scores.method} scores have no sign to select by. Give a count or a fraction.")
    deciding = scores.table["value" if selection.rule in ("negative_value", "forward") else "upper"].to_numpy()
    ranking = ranked(scores.values, scores.measured)
    closed = harmful = ranking[deciding[ranking] < 0].tolist()
    about: dict[str, object] = {"method": scores.method, "rule": selection.rule}
    if harmful and selection.rule == "best_prefix":
        closed, found = best_prefix(harmful, metric_measure(dev(), metric))
        about["dev_scores"] = [score and METRICS[metric].sign * score for score in found]
    if harmful and selection.rule == "forward":
        closed = forward(harmful, smooth_measure(dev()))
    return Mask(gates_closing(closed, layout), scores.model, about)
