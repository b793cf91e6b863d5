"""Which mask a language without labels gets, judged on labelled languages that took no part in that mask."""

import numpy as np

from headprune.artifacts.choices import NEITHER, POOLED, SOURCE, DevAnswers, TransferChoice
from headprune.artifacts.outcomes import UNPRUNED
from headprune.config.options import Bootstrap
from headprune.evaluation.choice import ONE_ERROR
from headprune.evaluation.significance import paired_bootstrap
from headprune.metrics.table import METRICS


def choose_transfer(left_out: dict[str, DevAnswers], metric_name: str, seed: int) -> TransferChoice:
    """The mask with the higher mean gain over the languages, if that exceeds its standard error."""
    metric, gains, helping = METRICS[metric_name], {}, {}
    for name in (SOURCE, POOLED):
        if not left_out or any(name not in answers.predicted for answers in left_out.values()):
            continue
        # [examples, unpruned and masked, counts] for each language
        pairs = [
            np.stack(
                [
                    metric.tallies(each.in_order(mask), list(map(np.array, each.gold)), each.labels)
                    for mask in (UNPRUNED.method, name)
                ],
                1,
            )
            for each in left_out.values()
        ]
        gains[name] = {
            language: float(np.diff(metric.score(pair.sum(0)))[0])
            for language, pair in zip(left_out, pairs, strict=True)
        }
        # Side by side, a row's translations are resampled together, and each language keeps its own score.
        rows = max(map(len, pairs))
        together = np.concatenate([np.pad(pair, ((0, rows - len(pair)), (0, 0), (0, 0))) for pair in pairs], axis=2)
        groups = np.array(max((each.groups for each in left_out.values()), key=len))
        found = paired_bootstrap(
            together,
            groups,
            lambda sums: metric.score(sums.reshape(*sums.shape[:-1], len(left_out), -1)).mean(-1),
            Bootstrap(resamples=2000, alpha=ONE_ERROR),
            seed,
        )
        if found["ci_low"] > 0:
            helping[name] = found["delta"]
    return TransferChoice(chosen=max(helping, key=helping.__getitem__, default=NEITHER), gains=gains)
