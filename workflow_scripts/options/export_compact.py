"""Hand a compact model over, with its test result on its model card."""

from dataclasses import replace
from pathlib import Path

from headprune.artifacts.files import atomic
from headprune.artifacts.outcomes import UNPRUNED, Outcomes
from headprune.compact.model import CompactModel
from headprune.config.blocks import Bootstrap
from headprune.evaluation.significance import summarise
from headprune.workflow.exports import copy_served


def main(fitted: Path, tested: Path, whole: Path, metric: str, bootstrap: Bootstrap, seed: int, folder: Path) -> None:
    small, own = CompactModel.load(fitted), Outcomes.load(tested)
    pair = replace(own, predicted={UNPRUNED: Outcomes.load(whole).predicted[UNPRUNED], **own.predicted})
    (row,) = summarise([pair], metric, bootstrap, seed).to_dict("records")
    speed = {"seconds": own.about["seconds_per_example"], "speedup": own.about["costs"]["speedup"]}
    small.note_score(row, bootstrap.alpha, **speed)
    with atomic(folder) as scratch:
        copy_served(fitted, scratch)
        small.describe(scratch)
