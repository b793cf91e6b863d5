"""Make a baseline's mask, as large as the Shapley mask."""

from pathlib import Path

from headprune.artifacts.masks import Mask
from headprune.artifacts.scores import HeadScores
from headprune.config.blocks import Selection
from headprune.scoring.lowest import lowest


def main(scores: Path, selection: Selection, mask: Path, reference: Path | None = None) -> None:
    baseline = HeadScores.load(scores)
    count = Mask.load(reference).pruned if reference else selection.size(len(baseline.table))
    lowest(baseline, count).save(mask)
