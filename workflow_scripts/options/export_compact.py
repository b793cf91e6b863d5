"""Hand a compact model over, with its test result on its model card."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from headprune.artifacts.files import atomic
from headprune.artifacts.outcomes import UNPRUNED, Outcomes
from headprune.artifacts.served_folder import copy_served
from headprune.compact.model import CompactModel
from headprune.config.blocks import Bootstrap
from headprune.evaluation.served import summary_for_card
from headprune.evaluation.significance import summarise


def main(
    fitted: Path, tested: Path, metric: str, bootstrap: Bootstrap, seed: int, folder: Path, whole: Sequence[Path] = ()
) -> None:
    small, own = CompactModel.load(fitted), Outcomes.load(tested)
    small.note(milliseconds=own.about["costs"]["milliseconds"], speedup=own.about["costs"]["speedup"])
    for path in whole:
        pair = replace(own, predicted={UNPRUNED: Outcomes.load(path).predicted[UNPRUNED], **own.predicted})
        (row,) = summarise([pair], metric, bootstrap, seed).to_dict("records")
        small.note(test=summary_for_card(row, bootstrap.alpha))
    with atomic(folder) as scratch:
        copy_served(fitted, scratch)
        small.describe(scratch)
