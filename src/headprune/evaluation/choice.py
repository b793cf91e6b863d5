"""Chooses among a language's options, or among the masks for one without labels, on held-out dev examples."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from headprune.artifacts.outcomes import UNPRUNED
from headprune.artifacts.records import (
    NEITHER,
    POOLED,
    SOURCE,
    UNCOMPARED,
    Agreement,
    Choice,
    DevAnswers,
    DevScore,
    TransferChoice,
)
from headprune.config.blocks import Bootstrap
from headprune.evaluation.significance import paired_bootstrap
from headprune.scoring.methods import METHODS, method_of
from headprune.tasks.metrics import METRICS, NO_ANSWER, Metric

# The intervals that reach one standard error, and 1.645 of them, to each side.
ONE_ERROR, _ONE_SIDED_95 = 0.3173, 0.1
_RESAMPLES = 2000


class _Comparer:
    def __init__(self, answers: Sequence[DevAnswers], metric: str, seed: int) -> None:
        first, self._metric, self._seed = answers[0], METRICS[metric], seed
        self._groups = np.array(first.groups)
        self.tallies = {
            option: {
                row: self._metric.tally(np.array(said, int), np.array(first.gold[row], int), first.labels)
                for row, said in by_row.items()
            }
            for each in answers
            for option, by_row in each.predicted.items()
            if by_row
        }
        # The smallest loss there is: one word or text, with the commonest label that the metric counts.
        commonest = (np.array([label]) for label, _ in Counter(np.concatenate(first.gold).astype(int)).most_common())
        losses = (self._metric.tallies([gold, np.array([NO_ANSWER])], [gold, gold], first.labels) for gold in commonest)
        self._one_loss = next((pair for pair in losses if pair.any()), None)

    def gain(self, option: str, over: str, alpha: float, rows: Collection[int] | None = None) -> dict[str, float]:
        """On `rows`, or on all that both have answered."""
        return self._bootstrap(*self._pairs(option, over, rows), alpha)

    def highest_loss(self, option: str, over: str) -> float:
        """The most that `option` may lose against `over`, with 95% confidence.

        One lost answer is added to those seen, since a bootstrap of few examples that all agree would claim certainty.
        """
        pairs, groups = self._pairs(option, over)
        if self._one_loss is not None:
            pairs = np.concatenate([pairs, self._one_loss[None]])
            groups = np.append(groups, -1)
        return -self._bootstrap(pairs, groups, _ONE_SIDED_95)["ci_low"]

    def _pairs(self, option: str, over: str, rows: Collection[int] | None = None) -> tuple[np.ndarray, np.ndarray]:
        shared = sorted(rows or self.tallies[option].keys() & self.tallies[over].keys())
        pairs = np.array([[self.tallies[over][row], self.tallies[option][row]] for row in shared], dtype=float)
        return pairs, self._groups[shared]

    def _bootstrap(self, pairs: np.ndarray, groups: np.ndarray, alpha: float) -> dict[str, float]:
        options = Bootstrap(resamples=_RESAMPLES, alpha=alpha)
        return paired_bootstrap(pairs, groups, self._metric.score, options, self._seed)


def choose(
    answers: Sequence[DevAnswers], budgets: dict[str, float], metric: str, margin: float, alpha: float, seed: int
) -> Choice:
    """The most accurate option, or the smallest compact model that is shown to lose at most `margin` against it.

    `budgets` has the compact models' shares of the FLOPs. The burden of proof is always on the challenger, so an option
    gains nothing from having answered few examples.
    """
    compare = _Comparer(answers, metric, seed)
    unpruned = UNPRUNED.method
    options = sorted(
        compare.tallies, key=lambda option: (METHODS[method_of(option)].complexity, budgets.get(option, 1))
    )
    faster = [option for option in options if option in budgets or option == "int8"]
    agreement = {option: found for each in answers for option, found in each.agreement.items()}
    optimism = {option: _optimism(option, compare) for option in options}
    most_accurate = unpruned
    for option in sorted(options, key=lambda option: -len(compare.tallies[option])):
        if option in faster or option == unpruned:
            continue
        handicap = optimism[option] - optimism[most_accurate]
        is_a_gain = compare.gain(option, unpruned, ONE_ERROR)["ci_low"] > optimism[option]
        is_ahead = compare.gain(option, most_accurate, ONE_ERROR)["delta"] > handicap
        if is_a_gain and is_ahead and compare.highest_loss(option, most_accurate) + handicap < margin:
            most_accurate = option
    losses = {option: compare.highest_loss(option, most_accurate) - optimism[most_accurate] for option in faster}
    # Agreement on many raw texts can show what a few labels cannot, but never overrules a loss that they do show.
    for option, found in agreement.items():
        if not found.missing_labels and compare.gain(option, most_accurate, _ONE_SIDED_95)["delta"] > -margin:
            losses[option] = min(losses[option], found.highest_loss)
    chosen = _fastest_within(margin, losses, budgets, agreement) or most_accurate
    common = set.intersection(*(set(by_row) for by_row in compare.tallies.values()))
    scores = {
        option: DevScore(
            score=compare.gain(option, unpruned, alpha, common)["score"] - optimism[option],
            highest_gain=compare.gain(option, unpruned, alpha)["ci_high"] - optimism[option],
            highest_loss=losses.get(option),
            agreement=agreement.get(option),
        )
        for option in options
    }
    return Choice(chosen=chosen, examples=len(common), options=scores, most_accurate=most_accurate)


def choose_without_labels(
    answers: Sequence[DevAnswers], budgets: dict[str, float], margin: float, transferred: str
) -> Choice:
    """The smallest model whose agreement with the original shows a loss of at most `margin`, or else the whole one.

    `transferred` says which mask the language got from the labelled ones, if any.
    """
    agreement = {option: found for each in answers for option, found in each.agreement.items()}
    losses = {option: found.highest_loss for option, found in agreement.items()}
    whole = "transferred" if transferred in (SOURCE, POOLED) else UNPRUNED.method
    options = {option: DevScore(highest_loss=losses[option], agreement=agreement[option]) for option in losses}
    options |= {UNPRUNED.method: DevScore(), whole: DevScore()}
    # The whole model in int8 has no mask, and so gives up what that gains.
    rivals = {option: loss for option, loss in losses.items() if option != "int8" or whole == UNPRUNED.method}
    chosen = _fastest_within(margin, rivals, budgets, agreement) or whole
    return Choice(chosen=chosen, examples=0, options=options, most_accurate=whole, transferred=transferred)


def _fastest_within(
    margin: float, losses: dict[str, float], budgets: dict[str, float], agreement: dict[str, Agreement]
) -> str | None:
    chosen = "int8" if losses.get("int8", 1) < margin else None
    # Stopping at the first failure keeps a long list of budgets from passing one by luck.
    for option in sorted(budgets.keys() & losses.keys(), key=budgets.__getitem__, reverse=True):
        if losses[option] >= margin or (option in agreement and agreement[option].missing_labels):
            break
        chosen = option
    return chosen


def highest_loss(answers: DevAnswers, option: str, over: str, metric: str, seed: int) -> float:
    """The most that `option` may lose against `over`, with 95% confidence."""
    return _Comparer([answers], metric, seed).highest_loss(option, over)


def agreement_of(
    said: list[np.ndarray], teacher: list[np.ndarray], labels: list[str], metric: str, seed: int
) -> Agreement:
    """How a model's label ids for held-out texts agree with its teacher's. It can lose no more than they differ."""
    gold = [ids[ids != NO_ANSWER].tolist() for ids in teacher]
    own = {row: ids[due != NO_ANSWER].tolist() for row, (ids, due) in enumerate(zip(said, teacher, strict=True))}
    predicted = {"student": own, "teacher": dict(enumerate(gold))}
    answers = DevAnswers(labels=labels, groups=list(range(len(gold))), gold=gold, predicted=predicted)
    compare = _Comparer([answers], metric, seed)
    found = compare.gain("student", "teacher", Bootstrap().alpha)
    low, high = (found["baseline"] + found[bound] for bound in ("ci_low", "ci_high"))
    loss = compare.highest_loss("student", "teacher")
    return Agreement(score=found["score"], ci_low=low, ci_high=high, highest_loss=loss, texts=len(gold))


def _optimism(option: str, compare: _Comparer) -> float:
    """A Shapley mask has seen every dev example, so its gain is counted at its lower 95% bound."""
    mask = option if method_of(option) == "shapley" else METHODS[method_of(option)].builds_on
    if not mask:
        return 0.0
    own = compare.gain(mask, UNPRUNED.method, _ONE_SIDED_95)
    return max(own["delta"] - own["ci_low"], 0)


def choose_transfer(left_out: dict[str, DevAnswers], metric_name: str, seed: int) -> TransferChoice:
    """The mask with the higher mean gain over the languages, if that exceeds its standard error."""
    metric, gains, helping = METRICS[metric_name], {}, {}
    for mask in (SOURCE, POOLED):
        if not left_out or any(mask not in answers.predicted for answers in left_out.values()):
            continue
        pairs = {language: _paired_tallies(answers, mask, metric) for language, answers in left_out.items()}
        gains[mask] = {language: np.diff(metric.score(pair.sum(0))).item() for language, pair in pairs.items()}
        groups = max((answers.groups for answers in left_out.values()), key=len)
        found = _mean_gain(list(pairs.values()), np.array(groups), metric, seed)
        if found["ci_low"] > 0:
            helping[mask] = found["delta"]
    return TransferChoice(
        chosen=max(helping, key=helping.__getitem__, default=NEITHER if gains else UNCOMPARED), gains=gains
    )


def _paired_tallies(answers: DevAnswers, mask: str, metric: Metric) -> np.ndarray:
    """[examples, unpruned and masked, counts]."""
    gold = [np.array(labels, int) for labels in answers.gold]
    return np.stack(
        [metric.tallies(answers.in_order(each), gold, answers.labels) for each in (UNPRUNED.method, mask)], 1
    )


def _mean_gain(languages: list[np.ndarray], groups: np.ndarray, metric: Metric, seed: int) -> dict[str, float]:
    """With the languages' counts side by side, a row's translations are resampled together."""
    padded = [np.pad(pairs, ((0, len(groups) - len(pairs)), (0, 0), (0, 0))) for pairs in languages]

    def mean_score(sums: np.ndarray) -> np.ndarray:
        return metric.score(sums.reshape(*sums.shape[:-1], len(languages), -1)).mean(-1)

    options = Bootstrap(resamples=_RESAMPLES, alpha=ONE_ERROR)
    return paired_bootstrap(np.concatenate(padded, axis=2), groups, mean_score, options, seed)
