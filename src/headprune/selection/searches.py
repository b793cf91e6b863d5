"""Closing heads is not additive, so these searches try the candidates together, on dev data."""

from collections.abc import Iterator

import numpy as np

from headprune.fitting.folds import hold_out
from headprune.runtime.streams import Stream
from headprune.selection.measures import Closed, Measure

_FIRST_LOOK = 64
# The thresholds are in standard errors. A race drops a prefix this far behind the leader.
_SURELY = 3.0
# Forward selection wants a head this far ahead, and gives up on it at any look that finds it behind.
_LIKELY = 1.0
_PATIENCE = 4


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
    rows, count = rows[np.argsort(ranks[groups[rows]], kind="stable")], _FIRST_LOOK
    while count < len(rows):
        yield rows[:count]
        count *= 2
    yield rows
