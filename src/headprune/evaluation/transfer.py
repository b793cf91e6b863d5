"""Which mask a language without labels gets, judged on labelled languages that took no part in that mask."""

import numpy as np

from headprune.artifacts.choices import NEITHER, POOLED, SOURCE, UNCOMPARED, DevAnswers, TransferChoice
from headprune.artifacts.outcomes import UNPRUNED
from headprune.config.options import Bootstrap
from headprune.evaluation.choice import ONE_ERROR
from headprune.evaluation.significance import paired_bootstrap
from headprune.metrics.table import METRICS, Metric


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

    options = Bootstrap(resamples=2000, alpha=ONE_ERROR)
    return paired_bootstrap(np.concatenate(padded, axis=2), groups, mean_score, options, seed)
