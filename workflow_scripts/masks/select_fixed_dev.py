"""Make the mask of the paper's rule from one language's Shapley values."""

from dataclasses import replace
from pathlib import Path

from headprune.artifacts.scores import HeadScores
from headprune.scoring.lowest import negative


def main(shapley: Path, scores: Path, mask: Path) -> None:
    # The values cost this method nothing, so what they cost is left out.
    own = replace(HeadScores.load(shapley), method="fixed_dev", about={})
    own.save(scores)
    negative(own, "fixed_dev").save(mask)
